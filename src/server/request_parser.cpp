#include "server/request_parser.hpp"

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/version.hpp>
#include <cstdint>
#include <limits>

#include "base/text.hpp"
#include "server/error_reply.hpp"

namespace cochat::server {

class RequestParser::Impl : public boost::beast::http::basic_parser<true> {
 public:
  explicit Impl(const ServerLimits& limits) : limits_(&limits) {
    header_limit(std::numeric_limits<std::uint32_t>::max());  // Beast's counts only its last piece.
    body_limit(std::uint64_t{limits.body_bytes});
  }

  std::size_t feed(std::string_view bytes) {
    const bool had_head = is_header_done();
    // Beast 1.81 fails an assertion if it sees part of an empty body's "0\r\n\r\n" twice.
    if (had_head && chunked() && !has_chunk_ && bytes.size() < 5) return 0;
    // Some clients send an empty line after a body.
    const std::size_t blank =
        got_some() ? 0 : std::min(bytes.find_first_not_of("\r\n"), bytes.size());
    std::size_t used = blank;
    Code code;
    eager(had_head);
    if (blank < bytes.size()) {
      used += put(asio::buffer(bytes.data() + blank, bytes.size() - blank), code);
    }
    if (!had_head) head_bytes += used;
    const std::size_t unparsed = code == HttpError::need_more ? bytes.size() - used : 0;
    if (head_bytes + unparsed > limits_->header_bytes) {
      throw too_large(431, "head", limits_->header_bytes);
    }
    if (code == HttpError::body_limit) throw too_large(413, "body", limits_->body_bytes);
    if (code && code != HttpError::need_more) {
      throw refusal(400, ErrorKind::invalid_request, "the request is not HTTP: " + code.message());
    }
    is_whole = is_done();
    return used;
  }

  asio::mutable_buffer body_room(std::size_t size) {
    const std::size_t held = request.body.size();
    if (length_ <= held) return {};
    // A long body would be copied at each doubling, so its length is believed after an eighth.
    if (length_ / 8 <= held + size) request.body.reserve(length_);
    const asio::mutable_buffer room = request.body.prepare(std::min(size, length_ - held));
    room_ = room.data();
    return room;
  }

  HttpRequest request;
  bool is_whole = false;  // Beast may be done with a request that was then refused.
  std::size_t head_bytes = 0;

 private:
  using Code = boost::beast::error_code;
  using Field = boost::beast::http::field;
  using HttpError = boost::beast::http::error;
  using Text = boost::beast::string_view;

  static Error too_large(int status, const std::string& part, std::size_t limit) {
    return refusal(status, ErrorKind::limit,
                   "the request's " + part + " is over " + std::to_string(limit) + " bytes");
  }

  static void add_to_list(std::string& list, std::string_view items) {
    list.append(list.empty() || items.empty() ? "" : ",").append(items);
  }

  void on_request_impl(boost::beast::http::verb, Text method, Text target, int version,
                       Code&) override {
    request.method = method;
    request.path = target.substr(0, target.find('?'));
    request.version = static_cast<unsigned>(version);
  }

  void on_field_impl(Field field, Text name, Text value, Code&) override {
    if (is_header_done()) return;  // A trailer.
    if (field == Field::authorization) request.authorization = value;
    if (equal_in_any_case(name, "x-api-key")) request.api_key = value;
    if (equal_in_any_case(name, "x-request-id")) request.request_id = value;
    if (equal_in_any_case(name, "anthropic-beta")) add_to_list(request.betas, value);
    if (field == Field::access_control_request_method) request.asks_for_method = true;
    if (field == Field::access_control_request_headers) add_to_list(request.asked_headers, value);
    if (field == Field::upgrade && equal_in_any_case(value, "websocket"))
      request.asks_for_websocket = true;
    if (field == Field::host) request.hosts.emplace_back(value);
    if (field == Field::origin) request.origins.emplace_back(value);
    if (field == Field::expect) request.expects_continue = equal_in_any_case(value, "100-continue");
    if ((field == Field::transfer_encoding && !equal_in_any_case(value, "chunked")) ||
        (field == Field::content_encoding && !equal_in_any_case(value, "identity"))) {
      is_compressed_ = true;
    }
  }

  // A refusal waits for the whole head, which says what headers the response needs.
  void on_header_impl(Code&) override {
    if (is_compressed_) {
      throw refusal(415, ErrorKind::invalid_request, "a request's body cannot be compressed");
    }
    request.keep_alive = keep_alive();
    length_ = static_cast<std::size_t>(content_length().value_or(0));
  }

  std::size_t on_body_impl(Text bytes, Code&) override {
    if (bytes.data() != room_) {
      std::ranges::copy(bytes, static_cast<char*>(request.body.prepare(bytes.size()).data()));
    }
    room_ = nullptr;
    request.body.commit(bytes.size());
    return bytes.size();
  }

  std::size_t on_chunk_body_impl(std::uint64_t, Text bytes, Code& code) override {
    return on_body_impl(bytes, code);
  }

#if BOOST_VERSION >= 109000
  void on_trailer_field_impl(Field, Text, Text, Code&) override {}
#endif
  void on_response_impl(int, Text, int, Code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, Code&) override {}
  void on_chunk_header_impl(std::uint64_t, Text, Code&) override { has_chunk_ = true; }
  void on_finish_impl(Code&) override {}

  const ServerLimits* limits_;
  std::size_t length_ = 0;  // That of the body, if the head gives it.
  const void* room_ = nullptr;
  bool has_chunk_ = false;
  bool is_compressed_ = false;
};

RequestParser::RequestParser(const ServerLimits& limits) : impl_(std::make_unique<Impl>(limits)) {}
RequestParser::~RequestParser() = default;

std::size_t RequestParser::put(std::string_view bytes) { return impl_->feed(bytes); }
asio::mutable_buffer RequestParser::body_room(std::size_t size) { return impl_->body_room(size); }
bool RequestParser::has_head() const noexcept { return impl_->is_header_done(); }
bool RequestParser::is_done() const noexcept { return impl_->is_whole; }
HttpRequest& RequestParser::request() noexcept { return impl_->request; }

std::size_t RequestParser::size() const noexcept {
  const InputBuffer& body = impl_->request.body;
  return impl_->head_bytes + std::min(body.capacity(), 2 * body.size());  // The rest is untouched.
}

}  // namespace cochat::server
