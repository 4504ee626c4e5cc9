/* Quantiles, for intervals. Degrees of freedom need not be whole, and may be infinite. */
#ifndef ODL_BASE_DISTRIBUTIONS_H
#define ODL_BASE_DISTRIBUTIONS_H

/* The t that |T| stays below with the probability `level`, for T of Student's distribution. */
double odl_student_bound(double level, double freedom);

/* Of a chi-square over its degrees of freedom, where a normal has the quantile z. By the cube root
 * of Wilson and Hilferty (1931). */
double odl_mean_square_quantile(double z, double freedom);

#endif
