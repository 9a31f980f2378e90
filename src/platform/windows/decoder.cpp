#include "platform/decoder.hpp"

#include <array>
#include <boost/nowide/utf/utf.hpp>
#include <cctype>
#include <charconv>
#include <iterator>
#include <map>
#include <optional>

#include "platform/windows/api.hpp"

// Windows has no iconv. Its own call takes a number for a name, does not say where it has stopped,
// and knows no UTF-16 or UTF-32.

namespace cochat::platform {
namespace {

namespace utf = boost::nowide::utf;

template <class Unit>
Decoded decode_units(std::string_view& bytes, std::string& text, bool is_big_endian) {
  std::basic_string<Unit> units(bytes.size() / sizeof(Unit), 0);
  for (std::size_t i = 0; i < units.size() * sizeof(Unit); ++i) {
    const std::size_t place =
        is_big_endian ? sizeof(Unit) - 1 - i % sizeof(Unit) : i % sizeof(Unit);
    units[i / sizeof(Unit)] |= static_cast<Unit>(static_cast<unsigned char>(bytes[i]) << 8 * place);
  }
  for (auto at = units.begin(); at != units.end();) {
    const auto start = at;
    const utf::code_point code = utf::utf_traits<Unit>::decode(at, units.end());
    if (code == utf::illegal) return Decoded::bad;
    if (code == utf::incomplete) break;
    utf::utf_traits<char>::encode(code, std::back_inserter(text));
    bytes.remove_prefix((at - start) * sizeof(Unit));
  }
  return bytes.empty() ? Decoded::well : Decoded::cut;
}

/// If `order` is neither "le" nor "be", a mark at the start gives it.
template <class Unit>
Decoder unicode_decoder(std::string order) {
  return [order](std::string_view& bytes, std::string& text) mutable {
    if (order.empty()) {
      order = bytes.substr(0, sizeof(Unit)).ends_with("\xFE\xFF") ? "be" : "le";
      if (order == "be" || (bytes.size() >= sizeof(Unit) && bytes.starts_with("\xFF\xFE")))
        bytes.remove_prefix(sizeof(Unit));
    }
    return decode_units<Unit>(bytes, text, order == "be");
  };
}

Decoded decode_page(UINT page, std::string_view& bytes, std::string& text) {
  constexpr std::size_t longest = 4;
  for (std::size_t size = 1; !bytes.empty();) {
    if (size > longest) return Decoded::bad;
    if (size > bytes.size()) return Decoded::cut;
    std::array<wchar_t, longest> units{};
    const int count = MultiByteToWideChar(page, MB_ERR_INVALID_CHARS, &bytes.front(),
                                          static_cast<int>(size), units.data(), longest);
    text += narrow(units.data(), count);
    bytes.remove_prefix(count > 0 ? size : 0);
    size = count > 0 ? 1 : size + 1;
  }
  return Decoded::well;
}

std::optional<UINT> page_of(std::string_view name) {
  static const std::map<std::string_view, UINT> named{
      {"ascii", 20127},     {"big5", 950},     {"eucjp", 20932},  {"euckr", 949},
      {"gb18030", 54936},   {"gb2312", 936},   {"gbk", 936},      {"koi8r", 20866},
      {"koi8u", 21866},     {"latin1", 28591}, {"latin2", 28592}, {"latin9", 28605},
      {"macintosh", 10000}, {"shiftjis", 932}, {"sjis", 932}};
  if (const auto found = named.find(name); found != named.end()) return found->second;
  for (const auto& [prefix, first] : {std::pair<std::string_view, UINT>{"windows", 0},
                                      {"cp", 0},
                                      {"ibm", 0},
                                      {"iso8859", 28590}}) {
    UINT number = 0;
    const char* end = name.data() + name.size();
    if (name.starts_with(prefix) &&
        std::from_chars(name.data() + prefix.size(), end, number).ptr == end && number > 0)
      return first + number;
  }
  return std::nullopt;
}

}  // namespace

const char* const encodings_hint = "use a name such as windows-1252, iso-8859-2, cp932 or UTF-16LE";

Decoder decoder_for(const std::string& encoding) {
  std::string name;
  for (const unsigned char c : encoding) {
    if (std::isalnum(c) != 0) name += static_cast<char>(std::tolower(c));
  }
  for (const std::string order : {"", "le", "be"}) {
    if (name == "utf16" + order) return unicode_decoder<char16_t>(order);
    if (name == "utf32" + order) return unicode_decoder<char32_t>(order);
  }
  if (name == "utf8")
    return [](auto& bytes, auto& text) { return decode_units<char>(bytes, text, false); };
  const std::optional<UINT> page = page_of(name);
  // From 50000 on are those in which a byte's meaning depends on earlier ones, such as ISO-2022.
  if (!page || IsValidCodePage(*page) == 0 ||
      (*page >= 50000 && *page != 54936 && *page != CP_UTF8))
    return nullptr;
  return [page = *page](auto& bytes, auto& text) { return decode_page(page, bytes, text); };
}

}  // namespace cochat::platform
