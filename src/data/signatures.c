/* libmagic knows these too, but only with a database of 8 MB that a wheel would have to carry. */
#include "data/signatures.h"

#include "base/error.h"
#include "base/numbers.h"

#include <glib.h>
#include <string.h>

static const char unpack[] = "unpack it first";
static const char export_csv[] = "export its table as CSV";
static const char use_python[] = "save it as CSV, or give its path to odelock's Python package";
static const char use_frame[] =
    "save its table as CSV, or load it in Python and give odelock the frame or arrays";

#define FOREIGN(name, way_out)                                                                     \
    { ODL_FORMAT_FOREIGN, name, way_out }
#define BYTES(text) text, sizeof(text) - 1

typedef struct signature {
    size_t offset;
    const char *bytes;
    size_t count;
    odl_format format;
} signature;

static const signature binary_signatures[] = {
    {0, BYTES("\x1f\x8b"), {ODL_FORMAT_GZIP, "a gzip file", unpack}},
    {0, BYTES("PK\3\4"), {ODL_FORMAT_ZIP, "a zip archive", unpack}},
    {0, BYTES("PK\5\6"), {ODL_FORMAT_ZIP, "a zip archive", unpack}},
    {0, BYTES("MATLAB "), {ODL_FORMAT_MATLAB, "a MATLAB file", export_csv}},
    {0, BYTES("PAR1"), FOREIGN("a Parquet file", use_python)},
    {0, BYTES("ARROW1"), FOREIGN("an Arrow (Feather) file", use_python)},
    {0, BYTES("\xd0\xcf\x11\xe0"), FOREIGN("an Excel 97-2003 workbook", use_python)},
    {0, BYTES("\x89HDF\r\n"), FOREIGN("an HDF5 or NetCDF file", use_frame)},
    {0, BYTES("CDF"), FOREIGN("a NetCDF file", use_frame)},
    {0, BYTES("\x93NUMPY"), FOREIGN("a NumPy array", use_frame)},
    {0, BYTES("\x80\2"), FOREIGN("a Python pickle", use_frame)},
    {0, BYTES("\x80\3"), FOREIGN("a Python pickle", use_frame)},
    {0, BYTES("\x80\4"), FOREIGN("a Python pickle", use_frame)},
    {0, BYTES("\x80\5"), FOREIGN("a Python pickle", use_frame)},
    {0, BYTES("SQLite format 3"), FOREIGN("an SQLite database", use_frame)},
    {0, BYTES("TDSm"), FOREIGN("a LabVIEW TDMS file", use_frame)},
    {0, BYTES("MDF     "), FOREIGN("an ASAM MDF file", use_frame)},
    {8, BYTES("WAVEfmt"), FOREIGN("a WAV file", use_frame)},
    {0, BYTES("$FL"), FOREIGN("an SPSS file", export_csv)},
    {0, BYTES("<stata_dta>"), FOREIGN("a Stata file", export_csv)},
    {0, BYTES("RDX"), FOREIGN("an R data file", "save its table with write.csv()")},
    {0, BYTES("X\n\0\0"), FOREIGN("an R data file", "save its table with write.csv()")},
    {0, BYTES("BZh"),
     FOREIGN("a bzip2 file", "unpack it, or pipe it in: bzcat FILE | odelock ... -")},
    {0,
     BYTES("\xfd"
           "7zXZ"),
     FOREIGN("an xz file", "unpack it, or pipe it in: xzcat FILE | odelock ... -")},
    {0, BYTES("\x28\xb5\x2f\xfd"),
     FOREIGN("a Zstandard file", "unpack it, or pipe it in: zstdcat FILE | odelock ... -")},
    {0, BYTES("7z\xbc\xaf"), FOREIGN("a 7-Zip archive", unpack)},
    {0, BYTES("Rar!"), FOREIGN("a RAR archive", unpack)},
    {257, BYTES("ustar"), FOREIGN("a tar archive", unpack)},
    {0, BYTES("\x89PNG"), FOREIGN("a PNG picture", "give the numbers behind it")},
    {0, BYTES("\xff\xd8\xff"), FOREIGN("a JPEG picture", "give the numbers behind it")},
    {4, BYTES("\0\0\0\0{"),
     FOREIGN("a model or other safetensors file", "a table belongs in its place")},
};

static const signature text_signatures[] = {
    {0, BYTES("%PDF-"), FOREIGN("a PDF document", "copy its table into a CSV file")},
    {0, BYTES("<?xml"), FOREIGN("XML", export_csv)},
    {0, BYTES("<!DOCTYPE html"), FOREIGN("a web page", "download the raw file that it shows")},
    {0, BYTES("<!doctype html"), FOREIGN("a web page", "download the raw file that it shows")},
    {0, BYTES("<html"), FOREIGN("a web page", "download the raw file that it shows")},
    {0, BYTES("version https://git-lfs"),
     FOREIGN("a Git LFS pointer", "fetch the data with git lfs pull")},
    {0, BYTES("# Created by Octave"), FOREIGN("Octave's own text format", "save it with -v7")},
};

static const odl_format *look_up(const signature *signatures, size_t signature_count,
                                 const char *head, size_t count) {
    for (const signature *s = signatures; s < signatures + signature_count; s++)
        if (count >= s->offset + s->count && memcmp(head + s->offset, s->bytes, s->count) == 0)
            return &s->format;
    return NULL;
}

/* A CSV file may well begin with "PAR1" or "CDF", but it holds no byte below a tab. */
static bool is_binary(const char *head, size_t count) {
    for (size_t i = 0; i < count; i++)
        if ((unsigned char)head[i] < '\t')
            return true;
    return false;
}

odl_format odl_format_of_bytes(const char *name, const char *head, size_t count) {
    const odl_format *known = look_up(text_signatures, ODL_COUNT(text_signatures), head, count);
    if (!known && is_binary(head, count))
        known = look_up(binary_signatures, ODL_COUNT(binary_signatures), head, count);
    if (known)
        return *known;
    /* These two have no signature. Version 4 of MATLAB's format begins with a small int32. */
    g_autofree char *lower = g_ascii_strdown(name, -1);
    if (g_str_has_suffix(lower, ".mat") && memchr(head, '\0', odl_min(count, 4)))
        return (odl_format){ODL_FORMAT_MATLAB, "a MATLAB file", export_csv};
    g_autofree char *text = g_strndup(head, count);
    if (g_regex_match_simple("^\\s*(\\[\\s*)?(\\{\\s*\"|\\[\\s*\\[)", text, G_REGEX_RAW, 0))
        return (odl_format)FOREIGN("JSON", use_frame);
    return (odl_format){ODL_FORMAT_TEXT, "text", export_csv};
}

odl_format odl_format_of_member(const char *member) {
    static const struct {
        const char *pattern;
        odl_format format;
    } members[] = {
        {"xl/workbook.*", FOREIGN("an Excel workbook", use_python)},
        {"META-INF/manifest.xml", FOREIGN("an OpenDocument workbook", use_python)},
        {"Index/Document.iwa", FOREIGN("a Numbers workbook", export_csv)},
        {"word/document.xml", FOREIGN("a Word document", "copy its table into a CSV file")},
        {"*/data.pkl", FOREIGN("a PyTorch file", use_frame)},
        {"modelDescription.xml", FOREIGN("an FMU", "a table belongs in its place")},
        {"*.npy", FOREIGN("an archive of NumPy arrays", use_frame)},
    };
    for (size_t m = 0; m < ODL_COUNT(members); m++)
        if (g_pattern_match_simple(members[m].pattern, member))
            return members[m].format;
    return (odl_format){ODL_FORMAT_ZIP, "a zip archive", unpack};
}

odl_status odl_format_refuse(odl_format format, const char *name, odl_error *error) {
    return ODL_FAIL(error, ODL_ERROR_DATA, "%s %s %s; %s", name,
                    format.kind == ODL_FORMAT_FOREIGN ? "is" : "holds", format.name,
                    format.way_out);
}
