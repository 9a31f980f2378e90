#include "transport/net/connector.hpp"

#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <cochat/limits.hpp>

#include "async/watchdog.hpp"
#include "platform/socket.hpp"
#include "transport/http1/response_parser.hpp"
#include "transport/net/tls_context.hpp"

namespace cochat::transport {
namespace {

using asio::ip::tcp;
using boost::system::error_code;

/// A handshake holds twice the memory of a stream, and the process keeps what all took at once.
constexpr std::size_t max_handshakes = 64;

/// Keep-alive probes stop a NAT from forgetting a connection while a model thinks for minutes,
/// and find a dead peer in about two. Each option is only an aid, so a refusal is no error.
void tune(tcp::socket& socket) {
  error_code ignored;
  (void)socket.set_option(tcp::no_delay(true), ignored);
  (void)socket.set_option(tcp::socket::keep_alive(true), ignored);
  platform::probe_when_idle(platform::handle_of(socket), 45, 10);
}

asio::awaitable<void> open_tunnel(Connection& connection, const Url& server, const Url& proxy) {
  const std::string head = tunnel_head(server, proxy);
  co_await connection.write(head, "");
  http1::ResponseParser reply(Limits().header_bytes);
  while (!reply.parse_head(connection.input())) {
    if (connection.has_ended()) {
      throw connect_error("the proxy " + proxy.host_and_port() + " hung up", asio::error::eof);
    }
    co_await connection.read();
  }
  if (reply.status() / 100 != 2 || !connection.input().empty()) {
    throw proxy_refusal(proxy, server, reply.status());
  }
}

}  // namespace

Error proxy_refusal(const Url& proxy, const Url& server, int status) {
  ErrorDetails details;
  details.retryable = status >= 500;
  const bool wants_password = status == 407 || status == 401;
  return {ErrorKind::connection,
          "the proxy " + proxy.host_and_port() + " refused to reach " + server.host_and_port() +
              " (HTTP " + std::to_string(status) + ")" +
              (wants_password ? "; check the user and password in the proxy's URL" : ""),
          details};
}

Connector::Connector(const asio::any_io_executor& executor, const Settings& settings)
    : executor_(executor),
      resolver_(std::make_shared<Resolver>(executor, settings.look_up)),
      handshakes_(std::make_shared<async::Semaphore>(max_handshakes)),
      tls_config_(settings.tls),
      url_name_(settings.url_name) {}

std::shared_ptr<TlsContext> Connector::tls_context() {
  const std::lock_guard lock(mutex_);
  if (!tls_context_) tls_context_ = std::make_shared<TlsContext>(tls_config_);
  return tls_context_;
}

asio::awaitable<std::unique_ptr<Connection>> Connector::connect(const Url& server,
                                                                const std::optional<Url>& proxy,
                                                                Clock::time_point deadline,
                                                                bool offers_http2) {
  const Url& peer = proxy ? *proxy : server;
  auto connection =
      std::make_unique<Connection>(co_await open_socket(peer, proxy.has_value(), deadline));
  if (server.is_tls) {
    if (proxy) co_await open_tunnel(*connection, server, *proxy);
    // Handshakes that are slow must not use up the time of those behind them.
    const Clock::time_point now = Clock::now();
    const async::Semaphore::Permit turn = co_await handshakes_->acquire(now + (deadline - now) / 2);
    co_await connection->start_tls(tls_context(), server, offers_http2);
  }
  co_return connection;
}

asio::awaitable<tcp::socket> Connector::open_socket(const Url& peer, bool is_proxy,
                                                    Clock::time_point deadline) {
  const Resolver::Addresses addresses = co_await resolver_->resolve(peer.host);
  const asio::any_io_executor strand = co_await asio::this_coro::executor;
  error_code failure;
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    tcp::socket socket(context_of(strand) == context_of(executor_) ? executor_ : strand);
    bool is_late = false;
    async::Watchdog give_up(strand, [&] {
      error_code ignored;
      is_late = true;
      (void)socket.cancel(ignored);
    });
    if (const int left = static_cast<int>(addresses.size() - i); left > 1) {
      const Clock::time_point now = Clock::now();
      give_up.expire_at(
          now + std::min<Clock::duration>((deadline - now) / left, std::chrono::seconds(5)));
      give_up.start();
    }
    const tcp::endpoint endpoint(addresses[i], peer.port);
    error_code error;
    co_await socket.async_connect(endpoint, asio::redirect_error(asio::use_awaitable, error));
    if (!error) {
      tune(socket);
      co_return socket;
    }
    if (error == asio::error::operation_aborted && !is_late)
      throw boost::system::system_error(error);
    // An IPv6 address on a machine without IPv6 looks like a lack of ports.
    if (!failure || !is_local_shortage(error)) failure = error;
  }
  const std::string advice =
      is_proxy ? "; check the proxy's URL"
               : "; check that the server is running, and " + std::string(url_name_);
  throw connect_error(
      std::string("cannot connect to ") + (is_proxy ? "the proxy " : "") + peer.host_and_port(),
      failure, advice);
}

}  // namespace cochat::transport
