#pragma once

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <set>
#include <string>

namespace bench {

/// What a client is to do: open `streams` at once, and make `calls` in a row on each.
struct Job {
  Job(int argc, char** argv) {
    for (; argc > 1 && argv[argc - 1][0] == '-'; --argc) flags.insert(argv[argc - 1]);
    if (argc < 4 || std::sscanf(argv[1], "%*[htps]://127.0.0.1:%hu", &port) != 1) {
      std::fprintf(stderr,
                   "usage: %s URL MODEL STREAMS [CALLS [IMAGE_BYTES [CA_FILE]]] [FLAG...]\n%s\n",
                   argv[0], "URL is like http://127.0.0.1:PORT/v1");
      std::exit(2);
    }
    url = argv[1];
    model = argv[2];
    streams = std::stoi(argv[3]);
    if (argc > 4) calls = std::stoi(argv[4]);
    if (argc > 5) image_bytes = std::stoul(argv[5]);
    if (argc > 6) ca_file = argv[6];
  }

  /// Whether to ask in this dialect: that of a flag such as --api=chat, or else the model's.
  bool asks_in(const std::string& api) const {
    for (const std::string& flag : flags) {
      if (flag.starts_with("--api=")) return flag == "--api=" + api;
    }
    return model.starts_with(api);
  }
  bool is_responses() const { return asks_in("responses"); }
  bool is_messages() const { return asks_in("messages"); }
  bool is_gemini() const { return asks_in("gemini"); }

  /// A `data:` URL of `image_bytes`, made without a copy.
  std::string image_url() const {
    const std::string start = "data:image/png;base64,";
    std::string text(start.size() + image_bytes, 'A');
    text.replace(0, start.size(), start);
    return text;
  }

  std::string url;
  unsigned short port = 0;
  std::string model;
  int streams = 1;
  int calls = 1;
  std::size_t image_bytes = 0;
  std::string ca_file;
  std::set<std::string> flags;  ///< Each client says which it knows.
};

/// Prints this process's peak resident memory. `getrusage` would count its parent's too.
inline void print_peak_memory() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  status >> word;
  std::printf("peak_kib=%s\n", word.c_str());
}

}  // namespace bench
