/* The memory that is available, read from made-up copies of the system's files. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/capacity.h"
#include "check.h"

static char root[] = "/tmp/ambi-capacity-XXXXXX";
static char made[32][128];
static int made_count;

/* Makes a folder if `text` is NULL. */
static void put(const char *name, const char *text) {
    char *path = made[made_count++];
    snprintf(path, sizeof made[0], "%s/%s", root, name);
    FILE *file = text ? fopen(path, "w") : NULL;
    CHECK(text ? file != NULL : mkdir(path, 0700) == 0);
    if (file) {
        fputs(text, file);
        fclose(file);
    }
}

static void test_the_machine(void) {
    CHECK(ambi_available_memory(root) == INT64_MAX);
    put("proc", NULL);
    put("proc/meminfo", "MemTotal:  900 kB\nMemAvailable:   500 kB\nSwapFree:   2 kB\n");
    CHECK(ambi_available_memory(root) == 502 * 1024L);
}

static void test_a_limit_above_the_group(void) {
    const char *folders[] = {
        "proc/self", "sys", "sys/fs", "sys/fs/cgroup", "sys/fs/cgroup/a", "sys/fs/cgroup/a/b"};
    for (int i = 0; i < 6; i++)
        put(folders[i], NULL);
    put("proc/self/cgroup", "0::/a/b\n");
    put("sys/fs/cgroup/a/b/memory.max", "max\n");
    CHECK(ambi_available_memory(root) == 502 * 1024L);
    put("sys/fs/cgroup/a/memory.max", "10000\n");
    put("sys/fs/cgroup/a/memory.current", "7000\n");
    put("sys/fs/cgroup/a/memory.stat", "anon 6700\ninactive_file 200\nactive_file 100\n");
    CHECK(ambi_available_memory(root) == 3300 + 2048);
}

static void test_a_container_of_version_1(void) {
    put("proc/self/cgroup", "5:cpu:/elsewhere\n4:memory:/not/mounted\n");
    put("sys/fs/cgroup/memory", NULL);
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n");
    put("sys/fs/cgroup/memory/memory.usage_in_bytes", "1000\n");
    CHECK(ambi_available_memory(root) == 4000 + 2048);
}

int main(void) {
    if (!mkdtemp(root))
        return 1;
    RUN(test_the_machine);
    RUN(test_a_limit_above_the_group);
    RUN(test_a_container_of_version_1);
    while (made_count)
        remove(made[--made_count]);
    rmdir(root);
    return FINISH();
}
