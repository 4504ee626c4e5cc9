#include <odelock/odelock.h>

#include <stdio.h>

int main(void) {
    printf("%s %s\n", odl_version(), odl_method_at(0).name);
    return 0;
}
