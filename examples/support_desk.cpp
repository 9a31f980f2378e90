// A support desk for several tenants, on four threads. It answers from a tenant's own notes and
// with that tenant's key, asks before it refunds, fails over, and prints a span for each call.
//
//   ACME_KEY=... GLOBEX_KEY=... support_desk 8080 MAIN_URL SPARE_URL
//   nc 127.0.0.1 8080    # The first line names the tenant; a real desk would log the caller in.

#include <algorithm>
#include <array>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/write.hpp>
#include <boost/json/serialize.hpp>
#include <cochat/cochat.hpp>
#include <csignal>
#include <cstdlib>
#include <iomanip>
#include <iostream>
#include <map>
#include <numeric>
#include <random>
#include <sstream>
#include <thread>

namespace asio = boost::asio;
using asio::ip::tcp;
using cochat::Message;

constexpr auto chat_model = "gpt-6-luna";
constexpr auto embedding_model = "text-embedding-3-small";

struct Tenant {
  std::string key;
  std::vector<std::string> notes;
  std::vector<std::vector<float>> vectors;  // One for each note.
};
using Tenants = std::map<std::string, Tenant>;

struct Refund {
  int order = 0;
};
BOOST_DESCRIBE_STRUCT(Refund, (), (order))

/// One caller's connection, as lines of text.
struct Caller {
  explicit Caller(tcp::socket socket) : socket(std::move(socket)) {}

  asio::awaitable<void> say(std::string text) {
    co_await asio::async_write(socket, asio::buffer(text), asio::use_awaitable);
  }
  asio::awaitable<std::string> hear() {
    auto buffer = asio::dynamic_buffer(unread, 65536);
    const auto size = co_await asio::async_read_until(socket, buffer, '\n', asio::use_awaitable);
    std::string line = unread.substr(0, std::min(size - 1, unread.find('\r')));
    unread.erase(0, size);
    co_return line;
  }
  asio::awaitable<cochat::Approval> approve(const cochat::ToolCall& call) {
    co_await say(cochat::printable(call.name + ' ' + call.arguments) + " - go ahead? [y/n]\n");
    const std::string reply = co_await hear();
    co_return reply == "y" ? cochat::Approval::allow() : cochat::Approval::deny("they said no");
  }

  tcp::socket socket;
  std::string unread;
};

std::string random_id() {
  thread_local std::mt19937_64 random(std::random_device{}());
  return (std::ostringstream() << std::hex << std::setfill('0') << std::setw(16) << random()).str();
}

/// Options whose calls use the tenant's key, and are the spans of one new trace.
cochat::CallOptions options_for(const std::string& name, const Tenant& tenant) {
  cochat::CallOptions options;
  options.api_key = tenant.key;
  options.observer.on_start = [name, trace = random_id() + random_id()](cochat::CallStart& start) {
    const std::string id = random_id();
    start.headers.emplace_back("traceparent", "00-" + trace + '-' + id + "-01");
    boost::json::object span{{"trace", trace}, {"span", id}, {"tenant", name}};
    span["gen_ai.operation.name"] = start.operation;
    span["gen_ai.request.model"] = start.model;
    start.observer.on_end = [span](const cochat::CallEnd& end) mutable {
      span["upstream"] = end.upstream;
      span["attempts"] = end.attempts;
      span["duration_ns"] = end.duration.count();
      if (end.error) span["error.type"] = to_string(end.error->kind());
      std::cout << boost::json::serialize(span) + '\n' << std::flush;  // One write, so one line.
    };
  };
  return options;
}

/// The model's vectors have length 1, so the greatest dot product is the nearest.
const std::string& nearest_note(const Tenant& tenant, const std::vector<float>& question) {
  const auto closeness = [&](const std::vector<float>& note) {
    const auto end = note.begin() + std::min(std::ssize(note), std::ssize(question));
    return std::inner_product(note.begin(), end, question.begin(), 0.0F);
  };
  const auto nearest = std::ranges::max_element(tenant.vectors, {}, closeness);
  return tenant.notes.at(static_cast<std::size_t>(nearest - tenant.vectors.begin()));
}

asio::awaitable<void> serve(Caller caller, cochat::Client client, const Tenants& tenants) {
  const std::string name = co_await caller.hear();
  if (!tenants.contains(name)) co_return co_await caller.say("There is no such tenant.\n");
  const Tenant& tenant = tenants.at(name);
  cochat::Tool refund("refund", "Refunds an order", [](const Refund& asked) {
    return "Order " + std::to_string(asked.order) + " is refunded.";
  });
  refund.set_exclusive();
  cochat::ToolLoopOptions loop;
  loop.approve = [&caller](const cochat::ToolCall& call) { return caller.approve(call); };
  const auto chat = std::make_shared<cochat::ChatRequest>();
  chat->model = chat_model;
  chat->messages.push_back(Message::system(""));

  while (true) {
    const std::string question = co_await caller.hear();
    loop.call = options_for(name, tenant);
    std::string ending = "\n";
    try {
      const cochat::EmbedRequest search(embedding_model, {question});
      const cochat::Embeddings found = co_await client.embed(search, loop.call);
      chat->messages[0].content = "Go by this note: " + nearest_note(tenant, found.vectors.at(0));
      chat->messages.push_back(Message::user(question));
      cochat::trim_chat(*chat, 8000);
      auto answer = cochat::to_chunks(cochat::run_tools(client, chat, {refund}, loop));
      COCHAT_FOR_CO_AWAIT(const cochat::ChatChunk& chunk, answer) {
        co_await caller.say(cochat::printable(chunk.text()));
      }
    } catch (const cochat::Error& error) {
      ending = "[" + std::string(to_string(error.kind())) + "]\n";
    }
    co_await caller.say(ending);
  }
}

asio::awaitable<void> open_desk(tcp::acceptor acceptor, cochat::Client client, Tenants& tenants) {
  for (auto& [name, tenant] : tenants) {
    const cochat::EmbedRequest notes(embedding_model, tenant.notes);
    tenant.vectors = (co_await client.embed(notes, options_for(name, tenant))).vectors;
  }
  std::cerr << "listening on " << acceptor.local_endpoint() << '\n';
  while (true) {
    Caller caller(co_await acceptor.async_accept(asio::use_awaitable));
    asio::co_spawn(acceptor.get_executor(), serve(std::move(caller), client, tenants),
                   asio::detached);
  }
}

cochat::Client with_failover(asio::io_context& io, const char* main_url, const char* spare_url) {
  cochat::RouterConfig routes;
  for (const auto& [name, url] : {std::pair("main", main_url), std::pair("spare", spare_url)}) {
    cochat::ClientConfig config;
    config.base_url = url;
    routes.upstreams.emplace_back(name, cochat::Client(io.get_executor(), config));
    routes.upstreams.back().takes_call_keys = true;
    routes.upstreams.back().provider = "ours";  // Both take the tenants' keys.
  }
  routes.models[chat_model] = {{"main"}, {"spare", "", 1}};
  routes.models[embedding_model] = routes.models[chat_model];
  routes.total_timeout = std::chrono::minutes(2);
  return cochat::Client(std::make_shared<cochat::Router>(routes));
}

std::string key_in(const char* variable) {
  if (const char* key = std::getenv(variable)) return key;
  throw std::runtime_error(std::string(variable) + " is not set");
}

int main(int argc, char** argv) try {
  if (argc != 4) throw std::runtime_error("the arguments are PORT MAIN_URL SPARE_URL");
  Tenants tenants;
  tenants["acme"] = {key_in("ACME_KEY"), {"Anvils ship in a week.", "A refund takes a day."}, {}};
  tenants["globex"] = {
      key_in("GLOBEX_KEY"), {"We ship on Mondays.", "A refund takes a month."}, {}};

  asio::io_context io;
  asio::signal_set signals(io, SIGINT, SIGTERM);
  signals.async_wait([&io](boost::system::error_code, int) { io.stop(); });
  const auto port = static_cast<unsigned short>(std::stoi(argv[1]));
  tcp::acceptor acceptor(io, tcp::endpoint(asio::ip::address_v4::loopback(), port));
  std::exception_ptr failure;
  asio::co_spawn(io, open_desk(std::move(acceptor), with_failover(io, argv[2], argv[3]), tenants),
                 [&](std::exception_ptr thrown) {
                   failure = std::move(thrown);
                   io.stop();
                 });
  std::array<std::thread, 4> threads;
  for (std::thread& each : threads) each = std::thread([&io] { io.run(); });
  for (std::thread& each : threads) each.join();
  if (failure) std::rethrow_exception(failure);
} catch (const std::exception& error) {
  std::cerr << "support_desk: " << cochat::printable(error.what()) << '\n';
  return 1;
}
