#pragma once

#include "wire/request/translation.hpp"

namespace cochat::wire {

// The parts of a message in another dialect's terms.

struct Media {
  std::string type;
  std::string_view base64;
};

/// The parts of "data:image/png;base64,...". Chat completions takes a PDF without that start, too.
Media split_data_url(std::string_view url, bool is_file);

/// Adds a text, an image or a file to the translation's message. Unless it `is_plain`, as those of
/// chat completions are, it has members that only its own dialect knows.
void add_known_part(ContentPart part, bool is_plain, Translation& translation);

/// Makes a message that was read in another dialect one that any server takes.
void make_plain(Message& message);

// The functions of rules.
Treatment take_media_url(const json::value& part, Translation& translation);
Treatment take_listed_content(const json::value& block, Translation& translation);

}  // namespace cochat::wire
