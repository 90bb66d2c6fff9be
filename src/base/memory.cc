#include "base/memory.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

namespace expfam {

std::size_t spare_memory() {
  auto least = std::size_t(sysconf(_SC_PHYS_PAGES)) * std::size_t(sysconf(_SC_PAGESIZE));
  std::ifstream machine("/proc/meminfo");
  std::size_t size = 0;
  for (std::string word; machine >> word;) {
    if (word == "MemAvailable:" && machine >> size) least = std::min(least, 1024 * size);
  }
  std::size_t mapped = 0;
  std::size_t resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  const auto limit_to = [&](std::size_t most, std::size_t pages) {
    least = std::min(least, most - std::min(most, pages * std::size_t(sysconf(_SC_PAGESIZE))));
  };
  std::string group;
  std::getline(std::ifstream("/proc/self/cgroup"), group);
  for (const std::string& path :
       {"/sys/fs/cgroup" + group.substr(group.rfind(':') + 1) + "/memory.max",
        std::string("/sys/fs/cgroup/memory.max"),
        std::string("/sys/fs/cgroup/memory/memory.limit_in_bytes")}) {
    if (std::ifstream(path) >> size) limit_to(size, resident);
  }
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) == 0) limit_to(limit.rlim_cur, mapped);
  return least;
}

}  // namespace expfam
