#include "platform/file.hpp"

#include <random>

namespace cochat::platform {

std::string random_suffix() {
  std::random_device random;
  return '.' + std::to_string(random()) + std::to_string(random());
}

FileHandle open_scratch() {
  return open_file(std::filesystem::temp_directory_path() / ("cochat" + random_suffix()),
                   Opening::scratch, true);
}

}  // namespace cochat::platform
