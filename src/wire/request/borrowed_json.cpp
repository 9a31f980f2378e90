#include "wire/request/borrowed_json.hpp"

#include "base/json_writer.hpp"
#include "base/memory.hpp"

namespace cochat::wire {
namespace {

std::size_t size_of_large(const BorrowedJson& tree) {
  if (tree.whole != nullptr) return weight_of(*tree.whole);
  if (const auto* text = std::get_if<std::string_view>(&tree.large)) return text->size();
  if (const auto* text = std::get_if<BorrowedJson::Verbatim>(&tree.large)) return text->json.size();
  std::size_t size = 0;
  for (const BorrowedJson& item : std::get<std::vector<BorrowedJson>>(tree.large)) {
    size += 64 + size_of_large(item);
  }
  return size;
}

void append_tree(std::string& out, const BorrowedJson& tree);

void add_large(JsonWriter& object, std::string& out, const BorrowedJson& tree) {
  if (tree.name.empty() || !object.key(tree.name)) return;
  if (const auto* text = std::get_if<std::string_view>(&tree.large)) {
    append_json_string(out, *text);
  } else if (const auto* verbatim = std::get_if<BorrowedJson::Verbatim>(&tree.large)) {
    out += verbatim->json;
  } else {
    append_json_array(out, std::get<std::vector<BorrowedJson>>(tree.large), append_tree);
  }
}

void append_tree(std::string& out, const BorrowedJson& tree) {
  if (tree.whole != nullptr) return append_json_value(out, *tree.whole);
  JsonWriter object(out, &tree.members);
  if (tree.holder.empty()) {
    add_large(object, out, tree);
  } else {
    JsonWriter holder = object.open(tree.holder);
    add_large(holder, out, tree);
    holder.close();
  }
  object.close();
}

}  // namespace

std::string to_text(const BorrowedJson& tree) {
  std::string out;
  const std::size_t size = size_of_large(tree);
  out.reserve(256 + size + size / 8);
  append_tree(out, tree);
  return out;
}

}  // namespace cochat::wire
