/* How names are tidied and compared. */
#ifndef ODL_DATA_NAMES_H
#define ODL_DATA_NAMES_H

/* A copy in composed UTF-8, with a space for each character that could steer a terminal, and with
 * no spaces around it. The caller frees it with g_free(). */
char *odl_text_clean(const char *text);

/* What odl_same_name() compares: the clean name, in no letter case. Freed likewise. */
char *odl_name_key(const char *name);

#endif
