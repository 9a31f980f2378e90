#include <gtest/gtest.h>

#include <boost/asio/error.hpp>
#include <boost/asio/multiple_exceptions.hpp>
#include <cochat/error.hpp>

namespace cochat::test::error_codes {

using enum ErrorKind;

TEST(Error, ACancelIsOperationAborted) {
  const boost::system::system_error plain(boost::asio::error::operation_aborted);
  EXPECT_EQ(plain.code(), cancelled);
  EXPECT_EQ(Error::from(std::make_exception_ptr(plain)).kind(), cancelled);
  EXPECT_EQ(Error(cancelled, "x").code(), boost::asio::error::operation_aborted);
}

TEST(Error, OfSeveralAtOnceIsTheFirst) {
  const boost::asio::multiple_exceptions both(std::make_exception_ptr(Error(quota, "x")));
  EXPECT_EQ(Error::from(std::make_exception_ptr(both)).kind(), quota);
}

TEST(Error, ItsCodeEqualsItsKindAndNoOtherAndStillItsCause) {
  namespace codes = boost::asio::error;
  using Code = boost::system::error_code;
  for (const Code& cause :
       {Code(), Code(codes::eof), Code(codes::connection_refused), Code(codes::operation_aborted),
        Code(std::make_error_code(std::errc::io_error))}) {
    ErrorDetails details;
    details.cause = cause;
    for (int kind = 1; kind <= static_cast<int>(cancelled); ++kind) {
      const Error error(static_cast<ErrorKind>(kind), "x", details);
      for (int other = 1; other <= static_cast<int>(cancelled); ++other) {
        EXPECT_EQ(error.code() == static_cast<ErrorKind>(other), other == kind) << error << cause;
      }
    }
  }
  ErrorDetails details;
  details.cause = codes::connection_refused;
  EXPECT_EQ(Error(connection, "x", details).code(), codes::connection_refused);
  EXPECT_EQ(Error(connection, "x", details).code(), boost::system::errc::connection_refused);
}

TEST(Error, AnExceptionOfThisProgramIsNotRetryable) {
  for (const std::exception_ptr& thrown :
       {std::make_exception_ptr(std::bad_alloc()), std::make_exception_ptr(7),
        std::make_exception_ptr(boost::system::system_error(boost::asio::error::eof))}) {
    EXPECT_TRUE(Error::from(thrown).details().is_local);
    EXPECT_FALSE(Error::from(thrown).retryable());
  }
}

}  // namespace cochat::test::error_codes
