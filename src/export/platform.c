/* FMI 2.0.4, section 2.3: win64, linux32 and the like mean x86, and any other processor has a
 * "platform tuple" such as aarch64-linux. */
#include "export/platform.h"

#include <glib.h>
#include <stdio.h>
#include <sys/utsname.h>

typedef struct processor {
    const char *pattern, *name;
    int bits;
} processor;

typedef struct operating_system {
    const char *pattern, *name, *short_name, *ending, *flags[2];
} operating_system;

static const processor processors[] = {
    {"^(x86_64|amd64)", "x86_64", 64},
    {"^i[3-6]86", "x86", 32},
    {"^(aarch64|arm64)", "aarch64", 64},
    {"^arm", "aarch32", 32},
    {"^riscv64", "riscv64", 64},
    {"^(powerpc64|ppc64)", "ppc64", 64},
    {0},
};

/* A DLL must need none of MinGW's own, and tell no time of its own. */
static const operating_system systems[] = {
    {"mingw|windows-gnu", "windows", "win", "dll", {"-static", "-Wl,--no-insert-timestamp"}},
    {"darwin", "darwin", "darwin", "dylib", {"-fPIC", "-fvisibility=hidden"}},
    {"linux", "linux", "linux", "so", {"-fPIC", "-fvisibility=hidden"}},
    {0},
};

static bool matches(const char *pattern, const char *text) {
    return g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

static const processor *processor_of(const char *target) {
    const processor *found = processors;
    while (found->pattern && !matches(found->pattern, target))
        found++;
    return found;
}

bool odl_platform_find(const char *target, odl_platform *platform) {
    const processor *cpu = processor_of(target);
    const operating_system *os = systems;
    while (os->pattern && !matches(os->pattern, target))
        os++;
    if (!cpu->pattern || !os->pattern)
        return false;
    *platform = (odl_platform){.ending = os->ending, .flags = {os->flags[0], os->flags[1]}};
    const bool is_x86 = g_str_has_prefix(cpu->name, "x86");
    const size_t size = sizeof platform->folders[0];
    if (!is_x86)
        snprintf(platform->folders[0], size, "%s-%s", cpu->name, os->name);
    /* Importers on Arm, FMPy among them, still look under the name that is meant for x86. */
    struct utsname host;
    if (is_x86 || (uname(&host) == 0 && processor_of(host.machine) == cpu))
        snprintf(platform->folders[!is_x86], size, "%s%d", os->short_name, cpu->bits);
    return true;
}
