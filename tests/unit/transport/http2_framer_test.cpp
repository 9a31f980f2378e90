#include <gmock/gmock.h>
#include <nghttp2/nghttp2.h>

#include <array>
#include <random>
#include <string>

#include "support/errors.hpp"
#include "transport/http2/framer.hpp"

namespace cochat::test::framer_tests {

using namespace std::string_literals;
using transport::http2::Stream;

std::string big_endian(std::size_t number, int bytes) {
  std::string text;
  while (bytes-- > 0) text += static_cast<char>(number >> (8 * bytes));
  return text;
}

std::string frame(int type, int flags, int stream, const std::string& payload) {
  return big_endian(payload.size(), 3) + big_endian(type, 1) + big_endian(flags, 1) +
         big_endian(stream, 4) + payload;
}

/// A header as HPACK spells it with no table. Both must be shorter than 127 bytes.
std::string field(const std::string& name, const std::string& value) {
  return '\0' + big_endian(name.size(), 1) + name + big_endian(value.size(), 1) + value;
}

std::string head_of(int stream, const std::string& status = "200", const std::string& more = "") {
  return frame(NGHTTP2_HEADERS, NGHTTP2_FLAG_END_HEADERS, stream, field(":status", status) + more);
}

std::string end_of(int stream, const std::string& data) {
  return frame(NGHTTP2_DATA, NGHTTP2_FLAG_END_STREAM, stream, data);
}

std::string body_of(const Stream& stream) { return {stream.arrived.begin(), stream.arrived.end()}; }

std::string reset_of(int stream, int code) {
  return frame(NGHTTP2_RST_STREAM, 0, stream, big_endian(code, 4));
}

class Framer : public testing::Test, transport::http2::Framer::Listener {
 protected:
  Framer() {
    framer.receive(frame(NGHTTP2_SETTINGS, 0, 0, "\0\3"s + big_endian(3, 4)));
    for (Stream& stream : streams) framer.open(stream, target);
    framer.take_output();
    framer.receive(frame(NGHTTP2_SETTINGS, NGHTTP2_FLAG_ACK, 0, ""));
  }

  void changed(Stream&) override {}

  /// Answers the server's mistakes as a session does, and returns whether the connection lives on.
  /// Debian 12's nghttp2 resets only their streams, where newer ones end the connection.
  bool answer_mistakes() try {
    while (!framer.take_output().empty()) continue;
    return true;
  } catch (const Error& error) {
    framer.fail_all(error);
    return false;
  }

  const transport::Target target{transport::parse_url("https://a.test/", ""), {}, std::nullopt};
  std::array<Stream, 3> streams;  // 1, 3 and 5.
  transport::http2::Framer framer{*this, 1000};
};

TEST_F(Framer, OnlyWhatTheServerHasNotRunIsRefused) {
  EXPECT_EQ(framer.stream_limit(), 3U);
  framer.receive(reset_of(1, NGHTTP2_REFUSED_STREAM) + reset_of(3, NGHTTP2_INTERNAL_ERROR));
  EXPECT_TRUE(streams[0].was_refused);
  EXPECT_FALSE(streams[1].was_refused);
  EXPECT_THAT(streams[1].failure.value().what(), testing::HasSubstr("INTERNAL_ERROR"));
  EXPECT_TRUE(framer.takes_requests());
}

TEST_F(Framer, AGoawayLetsAcceptedStreamsFinish) {
  framer.receive(frame(NGHTTP2_GOAWAY, 0, 0, big_endian(3, 4) + big_endian(0, 4)));
  EXPECT_FALSE(framer.takes_requests());
  EXPECT_TRUE(streams[2].was_refused);
  framer.receive(head_of(3) + end_of(3, "all"));
  EXPECT_EQ(body_of(streams[1]), "all");
  EXPECT_TRUE(streams[1].has_ended && !streams[1].failure);
  EXPECT_FALSE(streams[0].has_ended);
}

TEST_F(Framer, AStreamThatIsNotReadHoldsOneWindowAtMost) {
  const std::string data = frame(NGHTTP2_DATA, 0, 1, std::string(16384, 'x'));
  framer.receive(head_of(1));
  EXPECT_FALSE(framer.needs_credit(streams[0]));
  for (int i = 0; i < 2; ++i) framer.receive(data);
  framer.credit(streams[0]);
  EXPECT_EQ(framer.take_output(), "");
  streams[0].arrived.clear();
  streams[0].window = transport::http2::large_window;
  framer.credit(streams[0]);
  EXPECT_EQ(framer.take_output(), frame(NGHTTP2_WINDOW_UPDATE, 0, 1, big_endian(7 * 16384, 4)));
  for (int i = 0; i < 5; ++i) framer.receive(data);
  EXPECT_FALSE(framer.needs_credit(streams[0]));
  framer.receive(data);
  EXPECT_TRUE(framer.needs_credit(streams[0]));
  for (int i = 0; i < 20; ++i) framer.receive(data);
  const bool lives_on = answer_mistakes();
  EXPECT_LE(streams[0].arrived.capacity(), transport::http2::large_window);
  EXPECT_EQ(streams[0].failure.value().kind(), ErrorKind::malformed);
  EXPECT_NE(streams[1].has_ended, lives_on);
}

TEST_F(Framer, AStreamThatMayFinishIsResetOnlyToMakeRoom) {
  framer.drop(streams[0], true);
  EXPECT_EQ(framer.take_output(), "");
  Stream next;
  framer.open(next, target);
  EXPECT_THAT(framer.take_output(), testing::StartsWith(reset_of(1, NGHTTP2_CANCEL)));
}

TEST_F(Framer, WhatIsOnItsWayToACancelledStreamHarmsNoOther) {
  framer.receive(head_of(1));
  framer.drop(streams[0], false);
  framer.take_output();
  for (int i = 0; i < 20'000; ++i) framer.receive(frame(NGHTTP2_DATA, 0, 1, "a"));
  EXPECT_TRUE(answer_mistakes());
  framer.receive(head_of(3) + end_of(3, "all"));
  EXPECT_EQ(body_of(streams[1]), "all");
}

TEST_F(Framer, ManyResetsRetireAConnection) {
  framer.drop(streams[0], false);
  int resets = 1;
  for (; resets < 1000 && framer.takes_requests(); ++resets) {
    Stream stream;
    framer.open(stream, target);
    framer.take_output();
    framer.drop(stream, false);
  }
  EXPECT_LT(resets, 1000);
}

TEST_F(Framer, AStreamThatWasNotSentIsRefusedWhenTheConnectionFails) {
  framer.drop(streams[2], false);
  Stream unsent;
  framer.open(unsent, target);
  EXPECT_FALSE(unsent.has_ended);
  framer.fail_all(Error(ErrorKind::connection, "gone"));
  EXPECT_TRUE(unsent.was_refused);
  EXPECT_TRUE(streams[0].has_ended && !streams[0].was_refused && !streams[0].found_dead);
}

TEST_F(Framer, AStreamThatTheLimitHasNoRoomForIsRefusedAndNotQueued) {
  Stream fourth;
  framer.open(fourth, target);
  EXPECT_TRUE(fourth.was_refused);
  framer.drop(streams[2], false);
  Stream unsent;
  framer.open(unsent, target);
  framer.receive(frame(NGHTTP2_SETTINGS, 0, 0, "\0\3"s + big_endian(0, 4)));
  EXPECT_TRUE(unsent.was_refused);
  EXPECT_FALSE(streams[0].has_ended || framer.takes_requests());
}

TEST_F(Framer, AStreamThatHasAHeadWasRunWhateverTheServerSaysLater) {
  framer.receive(head_of(1) + reset_of(1, NGHTTP2_REFUSED_STREAM));
  EXPECT_TRUE(streams[0].failure && !streams[0].was_refused);
}

TEST_F(Framer, HintsTrailersOddHeadersAndAResetAfterTheEndChangeNothing) {
  framer.receive(head_of(1, "103", field("link", "x")));
  EXPECT_FALSE(streams[0].is_answered());
  constexpr int last = NGHTTP2_FLAG_END_HEADERS | NGHTTP2_FLAG_END_STREAM;
  framer.receive(
      head_of(1, "200", field("a", "b") + field("odd", "\r\n")) + frame(NGHTTP2_DATA, 0, 1, "all") +
      frame(NGHTTP2_HEADERS, last, 1, field("trailer", "t")) + reset_of(1, NGHTTP2_INTERNAL_ERROR));
  EXPECT_EQ(streams[0].status, 200);
  EXPECT_EQ(streams[0].headers, (Headers{{"a", "b"}}));
  EXPECT_EQ(body_of(streams[0]), "all");
  EXPECT_TRUE(streams[0].has_ended && !streams[0].failure);
}

TEST_F(Framer, AWrongLengthOrABodyWithNoHeadIsMalformed) {
  framer.receive(head_of(1, "200", field("content-length", "2")) + end_of(1, "all") +
                 head_of(3, "200", field("content-length", "4")) + end_of(3, "all") +
                 head_of(5, "100") + end_of(5, "all"));
  const bool lives_on = answer_mistakes();
  for (const Stream& stream : streams)
    EXPECT_EQ(stream.failure.value().kind(), ErrorKind::malformed);
  EXPECT_EQ(framer.takes_requests(), lives_on);
}

TEST_F(Framer, AFloodOfHeadersOrHintsMeetsTheLimitAndRetiresTheConnection) {
  for (int i = 0; i < 100; ++i) framer.receive(head_of(1, "103"));
  framer.receive(frame(NGHTTP2_HEADERS, 0, 3, field(":status", "200")));
  std::string many;
  for (int i = 0; i < 100; ++i) many += field("a", "b");
  for (int i = 0; i < 4; ++i) framer.receive(frame(NGHTTP2_CONTINUATION, 0, 3, many));
  for (const int i : {0, 1}) EXPECT_EQ(streams.at(i).failure.value().kind(), ErrorKind::limit);
  EXPECT_LT(streams[1].headers.size(), 200U);
  EXPECT_FALSE(framer.takes_requests());
}

TEST_F(Framer, AFloodOfPingsThatCannotBeAnsweredEndsTheConnection) {
  const Error error = error_of([&] {
    for (int i = 0; i < 100'000; ++i) framer.receive(frame(NGHTTP2_PING, 0, 0, "12345678"));
  });
  EXPECT_EQ(error.kind(), ErrorKind::malformed);
}

TEST_F(Framer, WhatIsNotHttp2IsMalformed) {
  const Error error = error_of([&] {
    framer.receive("HTTP/1.1 400 Bad Request\r\n\r\n");
    for (int i = 0; i < 2; ++i) framer.take_output();
  });
  EXPECT_EQ(error.kind(), ErrorKind::malformed);
}

struct NoListener final : transport::http2::Framer::Listener {
  void changed(Stream&) override {}
};

std::string random_frame(std::mt19937& random) {
  const auto below = [&](unsigned bound) { return static_cast<int>(random() % bound); };
  const int stream = 1 + 2 * below(3);
  const std::array frames{
      head_of(stream),
      head_of(stream, "100"),
      head_of(stream, "200", field("content-length", "3")),
      frame(NGHTTP2_DATA, 0, stream, "abc"),
      end_of(stream, ""),
      reset_of(stream, below(14)),
      frame(NGHTTP2_GOAWAY, 0, 0, big_endian(stream, 4) + big_endian(below(3), 4)),
      frame(below(11), below(256), below(7), big_endian(random(), below(9)))};
  return frames.at(below(frames.size()));
}

TEST(AnyFrames, LeaveEachStreamAnsweredFailedOrRefused) {
  const transport::Target target(transport::parse_url("https://a.test/", ""), {}, std::nullopt);
  std::mt19937 random(1);
  for (int round = 0; round < 1000; ++round) {
    NoListener listener;
    std::array<Stream, 3> streams;
    transport::http2::Framer framer(listener, 1000);
    for (Stream& stream : streams) framer.open(stream, target);
    try {
      framer.take_output();
      framer.receive(frame(NGHTTP2_SETTINGS, 0, 0, ""));
      for (int i = 0; i < 10; ++i) {
        framer.receive(random_frame(random));
        framer.take_output();
      }
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::malformed);
    }
    framer.fail_all(Error(ErrorKind::connection, "closed"));
    for (const Stream& stream : streams) {
      ASSERT_TRUE(stream.has_ended && (stream.has_head || stream.failure)) << round;
      ASSERT_TRUE(stream.has_head ? !stream.was_refused : stream.arrived.empty()) << round;
    }
  }
}

}  // namespace cochat::test::framer_tests
