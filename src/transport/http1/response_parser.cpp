#include "transport/http1/response_parser.hpp"

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/version.hpp>
#include <cochat/error.hpp>
#include <cstring>
#include <limits>

#include "base/errors.hpp"
#include "base/footprint.hpp"

namespace cochat::transport::http1 {
namespace {

namespace http = boost::beast::http;
using boost::system::error_code;

Error bad_http(const error_code& cause) {
  ErrorDetails details;
  details.cause = cause;
  return {ErrorKind::malformed, "the reply is not valid HTTP: " + cause.message(), details};
}

constexpr int hex_value(char c) {
  if (c >= '0' && c <= '9') return c - '0';
  return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : -1;
}

}  // namespace

/// Beast's own `async_read_some` either wakes twice for each chunk, or holds one back until the
/// next arrives. Feeding the parser by hand does neither.
class ResponseParser::Beast final : public http::basic_parser<false> {
 public:
  Beast() {
    body_limit(boost::none);
    header_limit(std::numeric_limits<std::uint32_t>::max());
  }

  int status = 0;
  Headers headers;
  std::span<char> input;  // What is being parsed.
  std::span<char> body;   // The part of it that the body's bytes have been moved to.
  error_code mistake;
  bool has_chunk = false;

  /// Parses what it can of `input`, and returns how much that was.
  std::size_t parse(error_code& error) {
    std::size_t used = 0;
    do {
      while (is_between_chunks_ && take_whole_chunk(used)) {
      }
      if (input.size() - used <= (is_between_chunks_ ? 2U : 0U)) break;  // At most a line end.
      is_between_chunks_ = false;  // Beast remembers how far it has searched a size line.
      used += put(asio::const_buffer(input.data() + used, input.size() - used), error);
    } while (!error && !is_done());
    return used;
  }

 private:
  using View = boost::beast::string_view;

  /// Takes a line end, a size, a line end and that many bytes, which leave Beast as it was. It
  /// would take four times as long, and a stream has one for each event.
  bool take_whole_chunk(std::size_t& used) {
    const char* at = input.data() + used;
    const char* const end = input.data() + input.size();
    constexpr std::ptrdiff_t max_digits = 4;
    if (end - at < max_digits + 4 || std::memcmp(at, "\r\n", 2) != 0) return false;
    const char* const digits_end = (at += 2) + max_digits;
    std::ptrdiff_t size = 0;
    for (; at != digits_end && hex_value(*at) >= 0; ++at) size = size * 16 + hex_value(*at);
    if (size == 0 || std::memcmp(at, "\r\n", 2) != 0 || size > end - (at + 2)) return false;
    used = at + 2 + gather(View(at + 2, size)) - input.data();
    return true;
  }

  std::size_t gather(View bytes) {
    if (body.empty()) {
      body = input.subspan(bytes.data() - input.data(), bytes.size());
    } else {
      std::memmove(body.data() + body.size(), bytes.data(), bytes.size());
      body = {body.data(), body.size() + bytes.size()};
    }
    return bytes.size();
  }

  void on_response_impl(int code, View, int, error_code&) override {
    status = code;
    headers.reserve(8);
  }
  void on_field_impl(http::field, View name, View value, error_code&) override {
    if (!is_header_done()) headers.emplace_back(name, value);
  }
  std::size_t on_body_impl(View bytes, error_code&) override { return gather(bytes); }
  std::size_t on_chunk_body_impl(std::uint64_t left, View bytes, error_code&) override {
    is_between_chunks_ = left == bytes.size();
    return gather(bytes);
  }
  void on_request_impl(http::verb, View, View, int, error_code&) override {}
  void on_header_impl(error_code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  void on_chunk_header_impl(std::uint64_t, View, error_code&) override { has_chunk = true; }
  void on_finish_impl(error_code&) override {}
#if BOOST_VERSION >= 109000
  void on_trailer_field_impl(http::field, View, View, error_code&) override {}
#endif

  bool is_between_chunks_ = false;
};

ResponseParser::ResponseParser(std::size_t max_header_bytes)
    : beast_(std::make_unique<Beast>()), max_header_bytes_(max_header_bytes) {}

ResponseParser::ResponseParser(ResponseParser&&) noexcept = default;
ResponseParser::~ResponseParser() = default;

int ResponseParser::status() const noexcept { return beast_->status; }
Headers& ResponseParser::headers() noexcept { return beast_->headers; }
bool ResponseParser::is_done() const noexcept { return beast_->is_done(); }
bool ResponseParser::keeps_alive() const { return beast_->keep_alive() && !beast_->need_eof(); }

bool ResponseParser::parse_head(ReadBuffer& input) {
  while (!input.empty()) {
    const std::string_view text(input.data().data(), input.data().size());
    if (!std::string_view("HTTP/").starts_with(text.substr(0, 5))) {
      throw Error(ErrorKind::malformed,
                  "the server does not speak HTTP; check the base URL's port, and whether it "
                  "should start with https://");
    }
    // Beast bounds only what one call sees, so it gets the head in one piece.
    const std::size_t from = std::max<std::size_t>(searched_bytes_, 3) - 3;
    const std::size_t end = text.find("\r\n\r\n", from);
    const std::size_t size = end == std::string_view::npos ? text.size() : end + 4;
    if (skipped_bytes_ + size > max_header_bytes_) {
      throw limit_error("the response's headers", "header_bytes", max_header_bytes_);
    }
    if (end == std::string_view::npos) {
      if (text.find("\n\n", from) != std::string_view::npos)
        throw bad_http(http::error::bad_line_ending);
      searched_bytes_ = text.size();
      return false;
    }
    error_code error;
    beast_->put(asio::buffer(text.data(), size), error);
    if (error) throw bad_http(error);
    input.consume(size);
    if (status() >= 200) return true;
    beast_ = std::make_unique<Beast>();
    skipped_bytes_ += size;
    searched_bytes_ = 0;
  }
  return false;
}

std::string_view ResponseParser::parse_body(ReadBuffer& input) {
  Beast& beast = *beast_;
  note_use(beast);
  if (beast.mistake) throw bad_http(beast.mistake);
  if (input.empty() || beast.is_done()) return {};
  // Beast 1.81 fails an assertion if it sees part of an empty body's "0\r\n\r\n" twice.
  if (beast.chunked() && !beast.has_chunk && input.data().size() < 5 && input.data()[0] == '0')
    return {};
  // What stays unparsed is the start of a chunk's size line, or of the trailers.
  beast.input = input.data();
  beast.body = {};
  error_code error;
  input.consume(beast.parse(error));
  if (error && error != http::error::need_more) beast.mistake = error;
  if (beast.body.empty()) {
    if (beast.mistake) throw bad_http(beast.mistake);
    if (!beast.is_done() && input.data().size() > max_header_bytes_) {
      throw reply_error(
          "the reply is not valid HTTP: a chunk's size line or the trailers do not end");
    }
  }
  return {beast.body.data(), beast.body.size()};
}

void ResponseParser::parse_close() {
  error_code cut;
  if (!is_done() && beast_->need_eof()) beast_->put_eof(cut);
}

}  // namespace cochat::transport::http1
