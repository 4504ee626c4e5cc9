#include "formats/safetensors.h"
#include "support/check.h"

#include <glib.h>

/* Decodes a file of `header` and then `data_size` zero bytes. */
static odl_status decode(const char *header, size_t data_size, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const uint64_t length = strlen(header);
    char *bytes = ODL_NEW(&arena, char, 8 + length + data_size + 1);
    memcpy(bytes, &length, 8);
    (void)g_strlcpy(bytes + 8, header, length + 1);
    odl_safetensors file;
    return odl_safetensors_decode(bytes, 8 + length + data_size, &arena, &file, error);
}

#define ENTRY(name, dtype, shape, offsets)                                                         \
    "\"" name "\":{\"dtype\":\"" dtype "\",\"shape\":[" shape "],\"data_offsets\":[" offsets "]}"

TEST(the_bytes_are_those_of_the_specification) {
    static const char expected[] =
        "\x58\0\0\0\0\0\0\0{\"__metadata__\":{\"k\":\"v\"}," ENTRY("w", "F32", "1,2", "0,8") //
        "}       \0\0\x80\x3f\0\0\0\xc0";
    const odl_safetensors file = {&(odl_tensor){"w", "F32", 2, {1, 2}, (double[]){1, -2}}, 1,
                                  &(odl_metadatum){"k", "v"}, 1};
    g_autofree char *bytes = NULL;
    size_t size = 0;
    assert_ok(odl_safetensors_encode(&file, &bytes, &size, &error));
    assert_int_equal(size, sizeof expected - 1);
    assert_memory_equal(bytes, expected, size);

    ODL_SCOPED_ARENA(arena);
    odl_safetensors read;
    assert_ok(odl_safetensors_decode(bytes, size, &arena, &read, &error));
    assert_near(odl_safetensors_tensor(&read, "w")->values[1], -2, 0);
    assert_string_equal(odl_safetensors_text(&read, "k"), "v");
    assert_null(odl_safetensors_tensor(&read, "k"));
}

TEST(scalars_empty_tensors_other_types_and_any_order_are_allowed) {
    assert_ok(decode("{}", 0, &error));
    assert_ok(
        decode("{" ENTRY("scalar", "F64", "", "2,10") "," ENTRY("empty", "F32", "3,0", "2,2") //
               "," ENTRY("half", "F16", "1", "0,2") "}  ",
               10, &error));
}

TEST(what_the_specification_forbids_is_refused) {
    const struct {
        const char *header;
        size_t data_size;
        const char *reason;
    } cases[] = {
        {" {}", 0, "not a safetensors file"},
        {"{", 0, "damaged"},
        {"{}", 1, "1 stray bytes"},
        {"{\"__metadata__\":{\"a\":1}}", 0, "not a string"},
        {"{\"a\":1}", 0, "malformed"},
        {"{" ENTRY("a", "F32", "1", "0,4") "}", 3, "truncated"},
        {"{" ENTRY("a", "F32", "-1", "0,4") "}", 4, "malformed"},
        {"{" ENTRY("a", "F32", "1", "4,0") "}", 4, "malformed"},
        {"{" ENTRY("a", "F32", "2", "0,4") "}", 4, "shape of a"},
        {"{" ENTRY("a", "F32", "4611686018427387905", "0,4") "}", 4, "shape of a"},
        {"{" ENTRY("a", "F32", "1", "4,8") "}", 8, "does not begin"},
        {"{" ENTRY("a", "F32", "1", "0,4") "," ENTRY("b", "F32", "1", "0,4") "}", 4, "not begin"},
        {"{" ENTRY("a", "F32", "1", "0,4") "," ENTRY("a", "F32", "1", "0,4") "}", 4, "duplicate"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_fails(decode(cases[i].header, cases[i].data_size, &error), ODL_ERROR_DATA,
                     cases[i].reason);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_bytes_are_those_of_the_specification),
        cmocka_unit_test(scalars_empty_tensors_other_types_and_any_order_are_allowed),
        cmocka_unit_test(what_the_specification_forbids_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
