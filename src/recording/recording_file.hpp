#pragma once

#include <cstddef>
#include <mutex>
#include <string>
#include <vector>

#include "base/open_file.hpp"
#include "recording/recorded_call.hpp"

namespace cochat::recording {

struct Line {
  RecordedCall call;
  std::size_t number = 0;
  std::size_t run = 0;  ///< The number of the header before it.
  bool is_used = false;
};

struct Recording {
  std::vector<Line> lines;
  int max_retries = 2;  ///< That of the latest run's client, which a tool loop goes by.
};

/// Throws an `Error` that starts with `failure` and the path, and names the line of a mistake.
Recording read_recording(const std::string& path, const std::string& failure);

/// A recording that is open for more lines. Thread-safe.
class RecordingFile {
 public:
  /// Begins a run. Throws an `Error` if the file has anything that could not be replayed.
  RecordingFile(const std::string& path, int max_retries);

  void add(std::string line);

 private:
  OpenFile file_;
  std::mutex mutex_;
};

}  // namespace cochat::recording
