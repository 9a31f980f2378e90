// Answers that come a little at a time, in such numbers that they wait in a set of their own.

#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <boost/asio/strand.hpp>
#include <boost/asio/write.hpp>
#include <deque>
#include <semaphore>
#include <thread>

#include "platform/ready_set.hpp"
#include "support/calls.hpp"
#include "support/certificates.hpp"
#include "support/latch.hpp"
#include "support/system.hpp"
#include "transport/net/slow_reader.hpp"

namespace cochat::test::crowds {

using asio::ip::tcp;
using transport::SlowReader;

/// A connection with a slow reader, and its other end.
struct Link {
  Link(asio::io_context& io, tcp::acceptor& acceptor) : peer(io) {
    tcp::socket socket(io);
    socket.connect(acceptor.local_endpoint());
    acceptor.accept(peer);
    connection = std::make_shared<transport::Connection>(std::move(socket));
    reader = std::make_unique<SlowReader>(*connection, io.get_executor());
  }

  void send(std::string_view bytes) { asio::write(peer, asio::buffer(bytes)); }
  std::string_view input() const {
    return {connection->input().data().data(), connection->input().data().size()};
  }

  tcp::socket peer;
  std::shared_ptr<transport::Connection> connection;
  std::unique_ptr<SlowReader> reader;
};

void need_ready_set() {
  if (!platform::ReadySet::exists) skip_test("Only on Linux do slow readers share a set.");
}

class Crowd : public testing::Test {
 protected:
  void SetUp() override {
    need_ready_set();
    while (links.size() < SlowReader::crowd) links.emplace_back(io, acceptor);
  }

  void start_read(Link& link, asio::cancellation_slot slot = {}) {
    ASSERT_TRUE(link.reader->takes_socket());
    link.reader->read(io.get_executor(), slot, detail::UniqueCallback([this] { ++completed; }));
  }

  /// It would not return if the set counted as work while nobody waits.
  void read(Link& link) {
    start_read(link);
    io.restart();
    io.run();
  }

  asio::io_context io;
  tcp::acceptor acceptor{io, {asio::ip::address_v4::loopback(), 0}};
  std::deque<Link> links;
  int completed = 0;
};

TEST_F(Crowd, FewerReadersLeaveTheirSocketsToAsio) {
  links.pop_back();
  EXPECT_FALSE(links[0].reader->takes_socket());
}

TEST_F(Crowd, SeesAnEndThatCameWithTheLastBytes) {
  links[0].send("last");
  links[0].peer.close();
  while (!links[0].connection->has_ended()) read(links[0]);
  EXPECT_EQ(links[0].input(), "last");
  EXPECT_FALSE(links[0].connection->failure());
}

TEST_F(Crowd, SeesAReset) {
  start_read(links[0]);
  links[0].peer.set_option(asio::socket_base::linger(true, 0));
  links[0].peer.close();
  io.run();
  ASSERT_TRUE(links[0].connection->failure());
  EXPECT_EQ(links[0].connection->failure()->kind(), ErrorKind::connection);
}

TEST_F(Crowd, ReadsAllOfOneArrivalThatFillsItsBuffer) {
  const std::string bytes(20000, 'x');
  links[0].send(bytes);
  while (links[0].input().size() < bytes.size()) read(links[0]);
  EXPECT_EQ(links[0].input(), bytes);
}

TEST_F(Crowd, RemembersWhatCameForAReaderThatWasNotWaiting) {
  ASSERT_TRUE(links[1].reader->takes_socket());
  links[1].send("early");
  links[0].send("a");
  read(links[0]);
  read(links[1]);
  EXPECT_EQ(links[1].input(), "early");
}

TEST_F(Crowd, ACancelledWaitCompletesOnceAndLosesNothing) {
  asio::cancellation_signal signal;
  start_read(links[0], signal.slot());
  io.poll();
  EXPECT_EQ(completed, 0);
  signal.emit(asio::cancellation_type::terminal);
  signal.emit(asio::cancellation_type::terminal);
  EXPECT_EQ(completed, 0);
  io.run();
  EXPECT_EQ(completed, 1);
  links[0].send("later");
  read(links[0]);
  EXPECT_EQ(links[0].input(), "later");
}

TEST_F(Crowd, GivesTheSocketBack) {
  links[0].send("a");
  read(links[0]);
  links[0].reader.reset();
  EXPECT_FALSE(links[0].connection->read_now());
  links[0].send("b");
  run(io, links[0].connection->read());
  EXPECT_EQ(links[0].input(), "ab");
}

TEST_F(Crowd, AForkedChildLeavesItsParentsSetAlone) {
#ifndef _WIN32
  start_read(links[0]);
  io.notify_fork(asio::execution_context::fork_prepare);
  const pid_t child = ::fork();
  if (child == 0) {
    io.notify_fork(asio::execution_context::fork_child);
    links[0].reader.reset();
    ::_exit(0);
  }
  io.notify_fork(asio::execution_context::fork_parent);
  int status = -1;
  ASSERT_EQ(::waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  links[0].send("a");
  io.run();
  EXPECT_EQ(links[0].input(), "a");
#endif
}

TEST(CrowdedContext, DestroysTheHandlersOfThoseWhoWait) {
  need_ready_set();
  std::weak_ptr<void> watched;
  {
    asio::io_context io;
    tcp::acceptor acceptor(io, {asio::ip::address_v4::loopback(), 0});
    const auto links = std::make_shared<std::deque<Link>>();
    while (links->size() < SlowReader::crowd) links->emplace_back(io, acceptor);
    for (Link& link : *links) {
      ASSERT_TRUE(link.reader->takes_socket());
      link.reader->read(io.get_executor(), {}, detail::UniqueCallback([links] { FAIL(); }));
    }
    watched = links;
  }
  EXPECT_TRUE(watched.expired());
}

/// Answers whose every piece is sent only when the one before it has been read.
class Lockstep {
 public:
  static constexpr int streams = SlowReader::crowd + 8;
  static constexpr int pieces = 24;

  /// `ending` follows the pieces.
  ScriptServer::Script script(ScriptServer::Script ending) {
    return [this, ending = std::move(ending)](Exchange& exchange) {
      if (exchange.number > streams) return answer_with("again")(exchange);
      const int stream = std::stoi(std::string(
          parse_json(exchange.request.body).at_pointer("/messages/0/content").as_string()));
      exchange.begin();
      for (int i = 0; i < pieces; ++i) {
        if (i == pieces / 2) halfway_.arrive_and_wait();
        exchange.chunk(text_event("x"));
        was_read_[stream].turn.acquire();
      }
      ending(exchange);
    };
  }

  /// How each call ended. Every other one has a strand.
  std::vector<std::string> read_all(asio::io_context& io, const Client& client, int threads) {
    std::vector<std::string> results(streams);
    for (int i = 0; i < streams; ++i) {
      const asio::any_io_executor executor =
          i % 2 == 0 ? asio::any_io_executor(io.get_executor()) : asio::make_strand(io);
      asio::co_spawn(executor, read(client, i, results[i]), [&, i](std::exception_ptr failure) {
        if (failure) results[i] += to_string(Error::from(failure).kind());
      });
    }
    std::vector<std::jthread> runners(threads);
    for (std::jthread& each : runners) each = std::jthread([&] { io.run(); });
    runners.clear();
    return results;
  }

  std::stop_source stop;

 private:
  asio::awaitable<void> read(Client client, int stream, std::string& text) {
    CallOptions options;
    options.stop_token = stop.get_token();
    async_generator<ChatChunk> chunks = client.stream(question(std::to_string(stream)), options);
    COCHAT_FOR_CO_AWAIT(const ChatChunk& chunk, chunks) {
      text += chunk.text();
      was_read_[stream].turn.release();
    }
  }

  struct Signal {
    std::counting_semaphore<> turn{0};
  };

  std::array<Signal, streams> was_read_;
  Latch halfway_{streams};
};

const std::string all_pieces(Lockstep::pieces, 'x');

TEST(SlowAnswers, ComeWholeOnSeveralThreadsAndLeaveTheirConnectionsUsable) {
  const Certificates certificates;
  ServerTls secure = certificates.server();
  secure.ca_file = certificates.ca_file();
  for (const ServerTls& tls : {ServerTls(), secure}) {
    Lockstep steps;
    const auto finish = [](Exchange& exchange) {
      exchange.chunk(text_event("!", "stop") + done_event);
      exchange.end();
    };
    const ScriptServer server(steps.script(finish), tls);
    asio::io_context io;
    const Client client(io.get_executor(), server.config());
    EXPECT_THAT(steps.read_all(io, client, 3), testing::Each(all_pieces + '!'));
    EXPECT_EQ(ask(io, client), "again");
    EXPECT_EQ(server.connections(), Lockstep::streams);
  }
}

TEST(SlowAnswers, CloseTheirConnectionsWhenStopped) {
  Lockstep steps;
  Latch all_read(Lockstep::streams);
  const ScriptServer server(steps.script([&](Exchange& exchange) {
    all_read.arrive_and_wait();
    steps.stop.request_stop();
    exchange.wait_for_close();
  }));
  asio::io_context io;
  const Client client(io.get_executor(), server.config());
  EXPECT_THAT(steps.read_all(io, client, 3), testing::Each(all_pieces + "cancelled"));
  server.wait_for_closed(Lockstep::streams);
}

TEST(SlowAnswers, FailWhenTheServerHangsUp) {
  Lockstep steps;
  const ScriptServer server(steps.script([](Exchange& exchange) { exchange.close(); }));
  asio::io_context io;
  EXPECT_THAT(steps.read_all(io, Client(io.get_executor(), server.config()), 1),
              testing::Each(all_pieces + "truncated"));
}

}  // namespace cochat::test::crowds
