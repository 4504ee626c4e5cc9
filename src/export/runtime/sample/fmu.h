static const char guid[] = "0";
static const double nominals[] = {1, 1};
