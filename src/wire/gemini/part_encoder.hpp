#pragma once

#include <cochat/message.hpp>

#include "base/json_writer.hpp"

namespace cochat::wire::gemini {

/// The text of `part`, which is empty for a picture, sound or file.
std::string_view text_in(const ContentPart& part);

/// Appends a picture, sound or file. Its data is copied once, and nothing is downloaded.
void append_media(std::string& out, const ContentPart& part);

}  // namespace cochat::wire::gemini
