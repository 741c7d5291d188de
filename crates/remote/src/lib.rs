//! A client of the Bazel Remote Execution API, version 2.
