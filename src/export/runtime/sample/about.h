/* The files of this folder stand in for what the exporter writes for each model, so that the rest
 * can be compiled and linted. Their numbers have the right shapes, and mean nothing. */
