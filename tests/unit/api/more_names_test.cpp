// The names and types of tracing, routing, embeddings, serving, sweeps and stored files that users'
// code relies on. A release may add lines here, and change none.

#include <boost/asio/use_awaitable.hpp>
#include <cochat/cochat.hpp>
#include <cochat/saved_chat.hpp>
#include <concepts>
#include <iterator>
#include <ranges>
#include <type_traits>

namespace api::more_names_test {

using namespace cochat;
namespace asio = boost::asio;
using asio::awaitable;
using boost::json::object, boost::json::value;
using std::constructible_from, std::default_initializable, std::same_as;
using std::function, std::int64_t, std::optional, std::size_t, std::string, std::vector;
using std::chrono::milliseconds, std::chrono::nanoseconds;

/// Whether each member is a `T`, which may be a function's type. No owner may be an aggregate,
/// which GCC 12 cannot pass inside `co_await`.
template <class T, class... Owners>
constexpr bool are([[maybe_unused]] T Owners::*... members) {
  return (!std::is_aggregate_v<Owners> && ...);
}

/// Whether a free or static function has this signature.
template <class Signature>
constexpr bool is(Signature*) {
  return true;
}

// Calls.
static_assert(are<optional<string>>(&CallOptions::api_key));
static_assert(are<string>(&CallOptions::affinity, &ErrorDetails::body));
static_assert(are<optional<TimeoutKind>>(&ErrorDetails::timeout));
static_assert(are<vector<RouteFailure>>(&ErrorDetails::routes));
static_assert(are<string>(&RouteFailure::route) && are<Error>(&RouteFailure::error));
static_assert(are<awaitable<int64_t>(ChatRequest, CallOptions) const>(&Client::count_tokens));
static_assert(is<bool(const FinishReason&) noexcept>(ended_early));
static_assert(constructible_from<AdaptInfo, string, Error> &&
              constructible_from<AttemptInfo, string>);
static_assert(static_cast<int>(Api::responses) == 1 && static_cast<int>(Api::messages) == 2);
static_assert(requires(const Client client, asio::any_io_executor executor, CallOptions options,
                       optional<Error> error) {
  {
    client.async_complete(executor, ChatRequest(), options, asio::use_awaitable)
  } -> same_as<awaitable<ChatCompletion>>;
  {
    client.async_embed(executor, EmbedRequest(), options, error, asio::use_awaitable)
  } -> same_as<awaitable<Embeddings>>;
});

// Embeddings.
static_assert(are<string>(&EmbedRequest::model, &Embeddings::model));
static_assert(are<vector<string>>(&EmbedRequest::texts) && are<object>(&EmbedRequest::extra));
static_assert(are<optional<int>>(&EmbedRequest::dimensions));
static_assert(are<size_t>(&EmbedRequest::batch_size));
static_assert(are<vector<vector<float>>>(&Embeddings::vectors));
static_assert(are<optional<Usage>>(&Embeddings::usage));
static_assert(std::regular<EmbedRequest> && std::regular<Embeddings>);

// Observers.
static_assert(are<function<void(CallStart&)>>(&Observer::on_start));
static_assert(are<function<void(const AttemptInfo&)>>(&Observer::on_attempt));
static_assert(are<function<void(const WireText&)>>(&Observer::on_wire));
static_assert(are<std::uint64_t>(&CallStart::id, &CallEnd::id, &WireText::call_id));
static_assert(are<std::chrono::system_clock::time_point>(&CallStart::started_at,
                                                         &CallEnd::started_at));
static_assert(are<std::string_view>(&CallStart::operation, &WireText::text));
static_assert(are<bool>(&CallStart::is_streamed, &AttemptInfo::is_new));
static_assert(are<const ChatRequest*>(&CallStart::request) && are<Headers>(&CallStart::headers));
static_assert(are<string>(&CallStart::model) && are<Observer>(&CallStart::observer));
static_assert(are<string>(&AttemptInfo::upstream, &AttemptInfo::request_id, &AttemptInfo::model));
static_assert(are<WireText::Direction>(&WireText::direction));
static_assert(WireText::sent == 0 && WireText::received == 1);
static_assert(are<string>(&CallEnd::model, &CallEnd::answer_id, &CallEnd::upstream,
                          &CallEnd::request_id));
static_assert(are<FinishReason>(&CallEnd::finish_reason) && are<int>(&CallEnd::attempts));
static_assert(are<optional<nanoseconds>>(&CallEnd::first_token));
static_assert(are<nanoseconds>(&CallEnd::duration));

// Backends and the router.
struct OwnBackend : Backend {
  awaitable<Embeddings> embed(EmbedRequest request, CallOptions options) override = 0;
  awaitable<int64_t> count_tokens(ChatRequest request, CallOptions options) override = 0;
};
static_assert(are<awaitable<int64_t>(ChatRequest, CallOptions)>(&Backend::count_tokens,
                                                                &Router::count_tokens));
static_assert(are<awaitable<Embeddings>(EmbedRequest, CallOptions)>(&DryRunBackend::embed,
                                                                    &Router::embed));
static_assert(are<bool>(&DryRunConfig::strict));
static_assert(std::derived_from<Router, Backend> && constructible_from<Router, RouterConfig>);
static_assert(are<async_generator<ChatChunk>(ChatRequest, CallOptions)>(&Router::stream));
static_assert(are<awaitable<ChatCompletion>(ChatRequest, CallOptions)>(&Router::complete));
static_assert(are<awaitable<vector<ModelInfo>>(CallOptions)>(&Router::list_models));
static_assert(are<awaitable<void>(size_t)>(&Router::warm_up));
using Route = RouterConfig::Route;
using Upstream = RouterConfig::Upstream;
static_assert(are<vector<Upstream>>(&RouterConfig::upstreams));
static_assert(are<std::map<string, vector<Route>>>(&RouterConfig::models));
static_assert(are<int>(&RouterConfig::failure_threshold, &RouterConfig::max_retries, &Route::tier));
static_assert(are<milliseconds>(&RouterConfig::cooldown));
static_assert(are<optional<milliseconds>>(&RouterConfig::total_timeout));
static_assert(are<optional<milliseconds>>(&RouterConfig::hedge_after));
static_assert(are<string>(&Route::upstream, &Route::model, &Upstream::name));
static_assert(are<Client>(&Upstream::client) && are<bool>(&Upstream::takes_call_keys));

// Tools.
using Loop = ToolLoopOptions;
static_assert(are<function<awaitable<Approval>(const ToolCall&)>>(&Loop::approve));
static_assert(
    are<function<awaitable<void>(int, ChatRequest&, vector<Tool>&)>>(&Loop::before_round));
static_assert(are<function<string(const ToolCall&, std::exception_ptr)>>(&Loop::describe_error));
static_assert(are<Approval::Verdict() const noexcept>(&Approval::verdict));
static_assert(Approval::postponed == 0 && Approval::allowed == 1 && Approval::denied == 2);

// Code without coroutines.
using Chunks = blocking_range<ChatChunk>;
static_assert(std::ranges::input_range<Chunks>);
static_assert(same_as<Chunks::iterator::value_type, ChatChunk>);
static_assert(same_as<Chunks::iterator::difference_type, std::ptrdiff_t>);
static_assert(are<ChatChunk*() const>(&Chunks::iterator::operator->));
static_assert(are<void(int)>(&Chunks::iterator::operator++));

// Serving.
static_assert(is<ServedRequest(Api, const value&)>(ServedRequest::from_json));
static_assert(are<ChatRequest>(&ServedRequest::chat) && are<AnswerOptions>(&ServedRequest::answer));
static_assert(are<Api>(&AnswerOptions::api));
static_assert(are<string>(&ServedCall::path, &ServedCall::caller_request_id));
static_assert(are<size_t>(&AnswerResult::chunks, &ServedCall::chunks, &ServerLoad::open_streams,
                          &ServerLoad::memory_bytes));
static_assert(are<vector<string>>(&ServerConfig::cors_origins));
static_assert(are<function<bool()>>(&ServerConfig::is_ready));
static_assert(are<function<string(const ServerLoad&)>>(&ServerConfig::metrics));
static_assert(are<string>(&ServerCaller::name, &ServerCaller::key, &ServerCaller::key_sha256,
                          &ServedCall::caller));
static_assert(are<std::vector<string>>(&ServerCaller::models));
static_assert(are<std::optional<int>>(&ServerCaller::rpm));
static_assert(are<std::vector<ServerCaller>>(&ServerConfig::callers));
static_assert(are<std::vector<RouteFailure>>(&ServedCall::failed_attempts));
static_assert(are<bool>(&AnswerOptions::items_in_ids, &CallOptions::estimate_usage));
static_assert(default_initializable<ServedRequest> && default_initializable<ServerLoad>);

// Profiles and sweeps.
static_assert(are<optional<milliseconds>>(&ProfileOptions::duration));
static_assert(are<optional<milliseconds>>(&ProfileOptions::max_duration));
static_assert(are<size_t>(&ProfileOptions::prompt_tokens));
static_assert(are<object>(&ProfileOptions::extra_settings, &ProfileReport::settings,
                          &SweepReport::settings));
static_assert(are<optional<size_t>>(&ProfileRecord::step, &SweepReport::best));
static_assert(are<double>(&ProfileReport::load, &SweepOptions::max_load));
static_assert(are<optional<int64_t>>(&ProfileReport::prompt_tokens, &ProfileReport::cached_tokens));
static_assert(are<optional<double>>(&ProfileReport::slo_attainment));
static_assert(are<ProfileOptions>(&SweepOptions::profile));
static_assert(are<function<void(const ProfileOptions&)>>(&SweepOptions::on_step_start));
static_assert(are<function<void(const ProfileReport&)>>(&SweepOptions::on_step_end));
static_assert(are<vector<ProfileReport>>(&SweepReport::steps));
static_assert(are<bool>(&SweepReport::interrupted) && are<string>(&SweepReport::answer));
static_assert(are<vector<string>>(&SweepReport::warnings) && default_initializable<SweepReport>);

// Saved chats and batch files.
static_assert(is<void(const string&, const ChatRequest&)>(save_chat));
static_assert(is<ChatRequest(const string&)>(load_chat));
static_assert(are<optional<int>>(&RequestDefaults::max_tokens));
static_assert(constructible_from<BatchFile, std::shared_ptr<BatchInput>, string>);
static_assert(constructible_from<BatchFile, std::shared_ptr<BatchInput>, string, RequestDefaults>);
static_assert(std::has_virtual_destructor_v<BatchInput>);

/// An input needs these four functions, and no more.
struct Rows : BatchInput {
  string name() const override;
  void rewind() override;
  optional<value> next() override;
  size_t line() const override;
};
static_assert(!std::is_abstract_v<Rows>);

struct SomeRows : Rows {
  bool is_partial() const override;
  void list_changes(const OnChange& on_change) override;
};

}  // namespace api::more_names_test
