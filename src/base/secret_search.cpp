#include <algorithm>
#include <array>
#include <bitset>
#include <set>
#include <vector>

#include "base/base64.hpp"
#include "base/redaction.hpp"
#include "base/text.hpp"
#include "base/unescaping.hpp"

namespace cochat::inline base {
namespace {

/// So many bytes of a secret do not stand in a text by chance.
constexpr std::size_t telling_size = 8;
constexpr int max_escape_layers = 4;

constexpr std::size_t triple_count = 8191;

/// A hash of three bytes.
std::size_t triple_at(const char* bytes) {
  const auto* byte = reinterpret_cast<const unsigned char*>(bytes);
  return (byte[0] * 65536U + byte[1] * 256U + byte[2]) % triple_count;
}

/// A way to write a secret.
struct SecretForm {
  std::string text;
  bool is_encoded;  ///< If so, the letters next to it hold some of its bits.

  auto operator<=>(const SecretForm&) const = default;
};

void add_encodings(std::string_view secret, std::set<SecretForm>& forms) {
  const auto add = [&forms](const std::string& text) {
    if (text.size() >= telling_size - 2) forms.insert({text, true});
  };
  // Of each alignment, the letters that do not depend on the bytes around the secret.
  for (std::size_t shift = 0; shift < 3; ++shift) {
    std::string letters = with_base64("", std::string(shift, ' ').append(secret));
    letters.resize((shift + secret.size()) * 4 / 3);
    add(letters.erase(0, (shift * 4 + 2) / 3));
    std::ranges::replace(letters, '+', '-');
    std::ranges::replace(letters, '/', '_');
    add(letters);
  }
  for (const char* digits : {"0123456789abcdef", "0123456789ABCDEF"}) {
    std::string hex;
    for (const unsigned char byte : secret) hex += {digits[byte / 16], digits[byte % 16]};
    add(hex);
  }
}

/// What looks like an escape in the secret is undone along with the text's own, so each layer of
/// the secret is a form too.
std::set<SecretForm> forms_of(std::string_view secret) {
  std::set<SecretForm> forms;
  add_encodings(secret, forms);
  std::string as_in_a_form(secret);
  std::ranges::replace(as_in_a_form, ' ', '+');
  for (const std::string& spelling : {std::string(secret), valid_utf8(secret), as_in_a_form}) {
    Unescaped layer(spelling);
    int count = 0;
    do {
      forms.insert({layer.text(), false});
    } while (count++ < max_escape_layers && layer.peel());
  }
  return forms;
}

/// Finds the runs that one layer of a text shares with a secret, and marks the telling ones.
class SecretSearch {
 public:
  SecretSearch(const Unescaped& layer, std::vector<bool>& hidden)
      : layer_(layer), text_(layer.text()), follows_gap_(text_.size() + 1), hidden_(hidden) {
    for (const std::string_view gap : gaps) {
      for (auto at = text_.find(gap); at != text_.npos; at = text_.find(gap, at + 1)) {
        follows_gap_[at + gap.size()] = 1;
      }
    }
  }

  void find(const SecretForm& form) {
    const std::string_view secret = form.text;
    // Inside the secret and away from a gap, a telling run is long. That rules out most of a text.
    std::bitset<triple_count> triples;
    for (std::size_t from = 0; from + 2 < secret.size(); ++from)
      triples.set(triple_at(&secret[from]));
    for (std::size_t at = 0; at < text_.size(); ++at) {
      const bool may_be_long = at + 2 < text_.size() && triples[triple_at(&text_[at])];
      if (!may_be_long && follows_gap_[at] == 0 && !secret.starts_with(text_[at])) continue;
      for (auto from = secret.find(text_[at]); from != secret.npos;
           from = secret.find(text_[at], from + 1)) {
        if (at > 0 && from > 0 && text_[at - 1] == secret[from - 1]) continue;  // Inside a run.
        const std::string_view rest = secret.substr(from);
        const std::size_t size = std::ranges::mismatch(rest, text_.substr(at)).in1 - rest.begin();
        const Run run{at, at + size, from == 0, size == rest.size()};
        if (is_telling(run, form)) hide(run, form);
      }
    }
  }

 private:
  struct Run {
    std::size_t begin;
    std::size_t end;
    bool starts_secret;
    bool ends_secret;
  };

  /// Whether no white space or end of the text is before the byte at `index`.
  bool is_joined(std::size_t index) const {
    return index > 0 && index < text_.size() &&
           layer_.origin(index - 1).end >= layer_.origin(index).begin;
  }

  bool splits_word(std::size_t index) const {
    return is_joined(index) && is_name_letter(text_[index - 1]) && is_name_letter(text_[index]);
  }

  /// Where the gap after `index` starts, or `npos`. A cut may leave half an escape before it.
  std::size_t gap_after(std::size_t index) const {
    const std::string_view rest = text_.substr(index);
    if (std::ranges::any_of(gaps, [&](std::string_view gap) { return rest.starts_with(gap); }))
      return index;
    const std::size_t cut = rest.substr(0, 12 + cut_mark.size()).find(cut_mark);
    if (cut == rest.npos) return cut;
    const std::size_t escape =
        text_.find_first_of("\\%&", std::max<std::size_t>(index + cut, 12) - 12);
    return escape <= index ? index + cut : rest.npos;
  }

  bool is_telling(const Run& run, const SecretForm& form) const {
    const std::string_view piece = text_.substr(run.begin, run.end - run.begin);
    const bool is_whole = run.starts_secret && run.ends_secret;
    // A placeholder such as llama.cpp's "sk-no-key-required" shares a word with other messages.
    const bool is_prose = !is_whole && piece.size() < 12 &&
                          piece.find_first_not_of("abcdefghijklmnopqrstuvwxyz") == piece.npos;
    if (piece.size() >= telling_size && !is_prose) return true;
    if (form.is_encoded && is_whole) return true;

    // A shorter piece must reach, on each side, the secret's end or a gap.
    const bool is_after_gap = follows_gap_[run.begin] != 0;
    if (!run.starts_secret && !is_after_gap) return false;
    const bool is_before_gap = gap_after(run.end) != text_.npos;
    const bool has_start = run.starts_secret && (form.is_encoded || !splits_word(run.begin));
    const bool has_end = run.ends_secret && (form.is_encoded || !splits_word(run.end));
    if (has_start && has_end) return true;
    if (!(has_start || is_after_gap) || !(has_end || is_before_gap)) return false;
    return !form.is_encoded || piece.size() >= 3;
  }

  void hide(Run run, const SecretForm& form) {
    const auto is_base64 = [](char c) {
      return is_letter_or_digit(c) || std::string_view("+/-_").find(c) != std::string_view::npos;
    };
    while (form.is_encoded && is_joined(run.begin) && is_base64(text_[run.begin - 1])) --run.begin;
    while (form.is_encoded && is_joined(run.end) &&
           (is_base64(text_[run.end]) || text_[run.end] == '='))
      ++run.end;
    if (!run.ends_secret && gap_after(run.end) != text_.npos) run.end = gap_after(run.end);
    for (auto i = layer_.origin(run.begin).begin; i < layer_.origin(run.end - 1).end; ++i)
      hidden_[i] = true;
  }

  /// What stands where cochat or a server left something out.
  static constexpr std::array<std::string_view, 5> gaps{redacted, cut_mark, "**", "...", "…"};

  const Unescaped& layer_;
  std::string_view text_;
  std::vector<char> follows_gap_;  // Whether something was left out just before each byte.
  std::vector<bool>& hidden_;
};

}  // namespace

std::string redact_secret(std::string_view text, std::string_view secret) {
  if (text.empty() || secret.empty()) return std::string(text);
  const std::set<SecretForm> forms = forms_of(secret);
  std::vector<bool> hidden(text.size());
  Unescaped layer(text);
  int count = 0;
  do {
    SecretSearch search(layer, hidden);
    for (const SecretForm& form : forms) search.find(form);
  } while (count++ < max_escape_layers && layer.peel());

  std::string out;
  for (std::size_t i = 0; i < text.size();) {
    const std::string_view rest = text.substr(i);
    const bool is_mark = rest.starts_with(redacted);
    const bool is_cut = rest.starts_with(cut_mark);
    const std::string_view piece = is_mark ? redacted : is_cut ? cut_mark : rest.substr(0, 1);
    if (!is_mark && (!hidden[i] || is_cut)) {
      out += piece;
    } else if (!out.ends_with(redacted)) {
      out += redacted;
    }
    i += piece.size();
  }
  return out;
}

}  // namespace cochat::inline base
