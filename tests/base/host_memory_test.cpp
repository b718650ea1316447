#include "base/host_memory.h"

#include <doctest/doctest.h>

#include "tests/support/scratch.h"

namespace wafersim {
namespace {

TEST_CASE("the least limit of a control group and those above it bounds the host's memory") {
  const Scratch root;
  CHECK(host_memory_bytes(root.path()) > 1e8);

  root.write("proc/self/cgroup", "0::/slurm/job_7/step_0\n");
  root.write("sys/fs/cgroup/slurm/job_7/step_0/memory.max", "max\n");
  root.write("sys/fs/cgroup/slurm/job_7/memory.max", "5000000\n");
  root.write("sys/fs/cgroup/slurm/memory.max", "7000000\n");
  CHECK(host_memory_bytes(root.path()) == 5e6);

  // In a container of version 1, the group's own folder is mounted as the top.
  root.write("proc/self/cgroup", "5:cpu,cpuacct:/docker/a:b\n4:memory:/docker/a:b\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "3000000\n");
  CHECK(host_memory_bytes(root.path()) == 3e6);
}

}  // namespace
}  // namespace wafersim
