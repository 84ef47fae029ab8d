// Lets a HIP runtime from before ROCm 7.13 load files in kpack form. It shares no code with offld.
//
// Preloaded, it stands before __hipRegisterFatBinary. It follows a kpack wrapper to its code object by the rules of
// AMD's reader, and registers that as a plain bundle. KPACK_DEVICE lists what the device runs, the best first, as in
// "gfx906:sramecc+:xnack- gfx9-generic".
#define _GNU_SOURCE
#include <dlfcn.h>
#include <err.h>
#include <libgen.h>
#include <msgpack.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <zstd.h>

#define FAIL(...) errx(71, "kpack reader: " __VA_ARGS__)

enum { BUNDLE_MAGIC = 0x48495046, KPACK_MAGIC = 0x4B504948, PAGE = 4096, MAX_MARKER = 64 << 10, MAX_TARGETS = 32 };
static const char PLACEHOLDER[] = "@GFXARCH@";

struct wrapper {
  uint32_t magic, version;
  const char *pointer;
  uint64_t index;
};

static char *text(const msgpack_object *value) {
  if (!value || value->type != MSGPACK_OBJECT_STR) FAIL("a string is missing");
  return strndup(value->via.str.ptr, value->via.str.size);
}

static uint64_t number(const msgpack_object *value) {
  if (!value || value->type != MSGPACK_OBJECT_POSITIVE_INTEGER) FAIL("a number is missing");
  return value->via.u64;
}

static msgpack_object_array list(const msgpack_object *value) {
  if (!value || value->type != MSGPACK_OBJECT_ARRAY) FAIL("a list is missing");
  return value->via.array;
}

static const msgpack_object *field(const msgpack_object *map, const char *key) {
  if (!map) return NULL;
  if (map->type != MSGPACK_OBJECT_MAP) FAIL("%s is not in a map", key);
  for (uint32_t i = 0; i < map->via.map.size; i++)
    if (!strcmp(text(&map->via.map.ptr[i].key), key)) return &map->via.map.ptr[i].val;
  return NULL;
}

static msgpack_object decode(const char *bytes, size_t limit) {
  msgpack_unpacked result;
  size_t end = 0;
  msgpack_unpacked_init(&result);
  if (msgpack_unpack_next(&result, bytes, limit, &end) != MSGPACK_UNPACK_SUCCESS) FAIL("damaged MessagePack");
  return result.data;
}

static uint64_t integer_at(const char *bytes, size_t size) {
  uint64_t value = 0;
  memcpy(&value, bytes, size);
  return value;
}

// Each subset of each device's features, the most specific first.
static int device_targets(char **targets) {
  int count = 0;
  if (!getenv("KPACK_DEVICE")) FAIL("KPACK_DEVICE is not set");
  char *devices = strdup(getenv("KPACK_DEVICE"));
  for (char *device; count + 4 <= MAX_TARGETS && (device = strsep(&devices, " "));) {
    char *processor = strsep(&device, ":"), *first = strsep(&device, ":"), *second = device;
    if (second) asprintf(&targets[count++], "%s:%s:%s", processor, first, second);
    if (first) asprintf(&targets[count++], "%s:%s", processor, first);
    if (second) asprintf(&targets[count++], "%s:%s", processor, second);
    targets[count++] = processor;
  }
  return count;
}

// Writes the code object of a table entry to `code`.
static void unpack(const char *archive, const msgpack_object *table, const msgpack_object *entry, char *code) {
  uint64_t ordinal = number(field(entry, "ordinal")), size = number(field(entry, "original_size"));
  char *scheme = text(field(table, "compression_scheme"));
  if (!strcmp(scheme, "none")) {
    msgpack_object_array blobs = list(field(table, "blobs"));
    if (ordinal >= blobs.size || number(field(&blobs.ptr[ordinal], "size")) != size) FAIL("no such blob");
    memcpy(code, archive + number(field(&blobs.ptr[ordinal], "offset")), size);
    return;
  }
  if (strcmp(scheme, "zstd-per-kernel")) FAIL("unknown scheme %s", scheme);
  const char *data = archive + number(field(table, "zstd_offset")), *frame = data + 4;
  if (ordinal >= integer_at(data, 4)) FAIL("no such frame");
  while (ordinal--) frame += 4 + integer_at(frame, 4);
  if (frame + 4 + integer_at(frame, 4) > data + number(field(table, "zstd_size"))) FAIL("a frame lies past the data");
  if (ZSTD_decompress(code, size, frame + 4, integer_at(frame, 4)) != size) FAIL("a frame does not unpack");
}

// A plain bundle with the entry of `key` and `target`, if the archive at `path` exists and has one.
static char *bundle_from(const char *path, const char *key, const char *target) {
  struct stat status;
  FILE *file = fopen(path, "rb");
  if (!file || fstat(fileno(file), &status)) return NULL;
  const char *archive = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fileno(file), 0);
  fclose(file);
  if (status.st_size < 16 || memcmp(archive, "KPAK\1\0\0\0", 8)) FAIL("%s is no archive of version 1", path);
  uint64_t table_offset = integer_at(archive + 8, 8);
  msgpack_object table = decode(archive + table_offset, status.st_size - table_offset);

  int is_listed = 0;
  msgpack_object_array listed = list(field(&table, "gfx_arches"));
  for (uint32_t i = 0; i < listed.size; i++) is_listed |= !strcmp(text(&listed.ptr[i]), target);
  const msgpack_object *entry = field(field(field(&table, "toc"), key), target);
  if (!is_listed || !entry) return NULL;

  uint64_t size = number(field(entry, "original_size"));
  char *bundle = aligned_alloc(PAGE, (size / PAGE + 2) * PAGE);
  uint64_t id_size = sprintf(bundle + 56, "hipv4-amdgcn-amd-amdhsa--%s", target);
  uint64_t header[] = {1, PAGE, size, id_size};
  memcpy(bundle, "__CLANG_OFFLOAD_BUNDLE__", 24);
  memcpy(bundle + 24, header, sizeof header);
  unpack(archive, &table, entry, bundle + PAGE);
  return bundle;
}

static char *expand(const char *folder, const char *search_path, const char *target) {
  char *path;
  const char *start = search_path[0] == '/' ? "" : folder, *hole = strstr(search_path, PLACEHOLDER);
  if (hole)
    asprintf(&path, "%s/%.*s%s%s", start, (int)(hole - search_path), search_path, target, hole + strlen(PLACEHOLDER));
  else
    asprintf(&path, "%s/%s", start, search_path);
  return path;
}

static char *find_bundle(const struct wrapper *wrapper) {
  Dl_info library;
  char *file = dladdr(wrapper, &library) ? realpath(library.dli_fname, NULL) : NULL, *key, *targets[MAX_TARGETS];
  if (!file) FAIL("the wrapper is in no file");
  char *folder = dirname(file);
  msgpack_object marker = decode(wrapper->pointer, MAX_MARKER);
  msgpack_object_array search_paths = list(field(&marker, "kpack_search_paths"));
  asprintf(&key, "%s#%u", text(field(&marker, "kernel_name")), (uint32_t)wrapper->index);
  int count = device_targets(targets);
  for (int target = 0; target < count; target++)
    for (uint32_t path = 0; path < search_paths.size; path++) {
      char *bundle = bundle_from(expand(folder, text(&search_paths.ptr[path]), targets[target]), key, targets[target]);
      if (bundle) return bundle;
    }
  FAIL("no archive has %s for %s", key, targets[0]);
}

void **__hipRegisterFatBinary(const struct wrapper *wrapper) {
  void **(*runtime)(const struct wrapper *) = dlsym(RTLD_NEXT, "__hipRegisterFatBinary");
  if (!runtime) FAIL("HIP is not loaded");
  if (wrapper->magic != KPACK_MAGIC) return runtime(wrapper);
  if (wrapper->version != 1) FAIL("the wrapper has version %u", wrapper->version);
  struct wrapper *plain = malloc(sizeof *plain);
  *plain = (struct wrapper){BUNDLE_MAGIC, 1, find_bundle(wrapper), 0};
  return runtime(plain);
}
