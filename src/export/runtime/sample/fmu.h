static const char guid[] = "0";
static const double seconds = 1, nominals[] = {1, 1};
