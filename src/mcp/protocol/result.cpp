#include "mcp/protocol/result.hpp"

#include <cochat/json.hpp>
#include <utility>

#include "base/base64.hpp"
#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "base/json_writer.hpp"

namespace cochat::mcp {
namespace {

/// A provider refuses a chat for good if an image in it is not what its type says, so the bytes
/// decide.
std::optional<ContentPart> image_in(const json::value* data) try {
  const std::string bytes = from_base64(trimmed(text_of(data)));
  const std::string_view type = image_type(bytes);
  return type.empty() ? std::nullopt : std::optional(ContentPart::image(bytes, type));
} catch (const Error&) {
  return std::nullopt;
}

/// The texts among the members `names`, with spaces between them.
std::string words_of(const json::value* object, Names names) {
  std::string words;
  for (const std::string_view name : names) {
    const std::string_view text = text_of(member(object, name));
    // The URI may be the data itself.
    const std::string_view shown =
        text.starts_with("data:") ? text.substr(0, text.find(',')) : text;
    if (!shown.empty()) words.append(words.empty() ? "" : " ").append(excerpt(shown, 2000));
  }
  return words;
}

class OutputBuilder {
 public:
  explicit OutputBuilder(bool is_error) { output_.is_error = is_error; }

  void add_block(const json::value& block) {
    const std::string_view type = text_of(member(&block, "type"));
    const bool is_resource = type == "resource";
    const json::value* holder = is_resource ? member(&block, "resource") : &block;
    const json::value* text = block.is_string() ? &block : member(holder, "text");
    if (text != nullptr && text->is_string() && (is_resource || type == "text" || type.empty())) {
      has_text_ |= !trimmed(text_of(text)).empty();
      add_line(text_of(text));
    } else if (type == "resource_link") {
      add_line("[A link: " + words_of(&block, {"name", "uri"}) + ']');
    } else if (!add_image(member(holder, is_resource ? "blob" : "data"))) {
      const std::string details = words_of(holder, {"mimeType", "uri"});
      add_line("[Content of the type \"" + excerpt(type) + '"' +
               (details.empty() ? "" : " (" + details + ')') + " cannot be shown.]");
    }
  }

  Message finish(const json::value* structured) && {
    if (!has_text_ && structured != nullptr) add_line(to_json(*structured));
    if (!output_.parts.empty()) {
      end_text_part();
    } else if (output_.content.empty()) {
      output_.content = output_.is_error ? "the tool failed." : "[The result is empty.]";
    }
    return std::move(output_);
  }

 private:
  void add_line(std::string_view line) {
    if (!output_.content.empty()) output_.content += '\n';
    output_.content += line;
  }

  bool add_image(const json::value* data) {
    std::optional<ContentPart> image = output_.is_error ? std::nullopt : image_in(data);
    if (!image) return false;
    end_text_part();
    output_.parts.push_back(std::move(*image));
    return true;
  }

  void end_text_part() {
    std::string text = std::exchange(output_.content, {});
    if (!trimmed(text).empty()) output_.parts.push_back(ContentPart::text(std::move(text)));
  }

  Message output_;
  bool has_text_ = false;
};

}  // namespace

Message output_of(const json::object& result) {
  OutputBuilder builder(is_true(member(result, "isError")));
  const json::value* content = member(result, "content");
  if (content != nullptr && !content->is_array()) builder.add_block(*content);
  for (const json::value& block : items_of(content)) builder.add_block(block);
  return std::move(builder).finish(member(result, "structuredContent"));
}

std::string progress_text(const json::object& params) {
  std::string text = excerpt(text_of(member(params, "message")), 1000);
  if (!text.empty()) return text;
  append_json_number(text, number_of(member(params, "progress")).value_or(0));
  if (const std::optional<double> total = number_of(member(params, "total")))
    append_json_number(text += " of ", *total);
  return text;
}

}  // namespace cochat::mcp
