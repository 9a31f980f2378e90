#include "platform/file.hpp"

#include "platform/random.hpp"

namespace cochat::platform {

std::string random_suffix() { return '.' + std::to_string(random_bits()); }

FileHandle open_scratch() {
  return open_file(std::filesystem::temp_directory_path() / ("cochat" + random_suffix()),
                   Opening::scratch, true);
}

}  // namespace cochat::platform
