/* Uses everything that offld.h has promised in a release. Add to this file; never change what it holds. */
#include <offld.h>

#define FIELD(STRUCT, NAME, TYPE, OFFSET) \
  _Static_assert(_Generic(((STRUCT *)0)->NAME, TYPE: 1, default: 0) && offsetof(STRUCT, NAME) == OFFSET, #NAME)

FIELD(struct offld_input, name, const char *, 0);
FIELD(struct offld_input, data, const void *, 8);
FIELD(struct offld_input, size, size_t, 16);
_Static_assert(sizeof(offld_input) == 24, "callers pass an array of inputs, so an input cannot grow");

FIELD(struct offld_options, size, size_t, 0);
FIELD(struct offld_options, internalize, int, 8);
FIELD(struct offld_options, exports, const char *const *, 16);
FIELD(struct offld_options, export_count, size_t, 24);

_Static_assert(OFFLD_INTERNALIZE_NONE == 0 && OFFLD_INTERNALIZE_EXPORTS == 1 && OFFLD_INTERNALIZE_ALL == 2, "modes");

offld_result *(*link_inputs)(const offld_input *, size_t, const offld_options *) = offld_link;
const void *(*result_code)(const offld_result *, size_t *) = offld_result_code;
const char *(*result_messages)(const offld_result *) = offld_result_messages;
void (*result_free)(struct offld_result *) = offld_result_free;

static const char object[] = {
#embed "kernel.o"
};

int main(void) {
  /* The options with the size that they had in the first release. */
  offld_options options = {32, OFFLD_INTERNALIZE_ALL};
  offld_result *result = link_inputs(&(offld_input){"kernel.o", object, sizeof object}, 1, &options);
  int failed = !result_code(result, NULL) || *result_messages(result);
  result_free(result);
  return failed;
}
