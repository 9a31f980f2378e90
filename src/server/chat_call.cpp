#include "server/chat_call.hpp"

#include <boost/container/pmr/memory_resource.hpp>
#include <boost/json/error.hpp>
#include <cochat/error.hpp>
#include <cochat/json.hpp>
#include <string_view>
#include <utility>

#include "protocol/json_repair.hpp"
#include "protocol/utf8.hpp"

namespace cochat::server {
namespace {

/// The buffers, frames and handlers of a running call.
constexpr std::size_t bytes_per_call = std::size_t{64} << 10;

/// Charges a JSON tree while it grows: "0," in a body is twelve times as much in memory.
class ChargedResource : public boost::container::pmr::memory_resource {
 public:
  ChargedResource(Reservation& memory, std::size_t base) : memory_(&memory), base_(base) {}

  std::size_t size() const noexcept { return size_; }

 private:
  void* do_allocate(std::size_t bytes, std::size_t) override {
    memory_->resize(base_ + 2 * (size_ + bytes));  // The request is a copy of the tree.
    void* const block = ::operator new(bytes);
    size_ += bytes;
    return block;
  }
  void do_deallocate(void* block, std::size_t bytes, std::size_t) override {
    size_ -= bytes;
    ::operator delete(block);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  Reservation* memory_;
  std::size_t base_;
  std::size_t size_ = 0;
};

boost::json::value parse_body(std::string_view body, std::size_t depth, ChargedResource& resource) {
  if (body.starts_with(protocol::byte_order_mark)) {
    body.remove_prefix(protocol::byte_order_mark.size());
  }
  // JavaScript leaves half a surrogate pair where it cuts a string, and providers accept that.
  protocol::ParsedJson parsed = protocol::parse_leniently(body, depth, &resource);
  if (parsed.error) {
    throw Error(ErrorKind::invalid_request,
                parsed.error == boost::json::error::too_deep
                    ? "the request's JSON is nested more than " + std::to_string(depth) + " deep"
                    : "the request's body is not JSON: " + parsed.error.message());
  }
  if (parsed.was_repaired) protocol::replace_surrogates(parsed.value);
  return std::move(parsed.value);
}

}  // namespace

ChatCall read_chat_call(std::string body, const ServerConfig& config, Reservation& memory) {
  ChargedResource resource(memory, bytes_per_call + body.capacity());
  const boost::json::value json = parse_body(body, config.limits.json_depth, resource);
  ChatCall call{request_from_json(json), AnswerOptions::from_request(json)};
  call.answer.times = config.times;
  const auto mapped = config.model_map.find(call.request.model);
  if (mapped != config.model_map.end()) call.request.model = mapped->second;
  // The request, and the bytes that the backend makes of it.
  memory.resize(bytes_per_call + resource.size() + body.size());
  return call;
}

}  // namespace cochat::server
