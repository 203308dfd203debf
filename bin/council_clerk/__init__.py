"""The clerk: request -> planning -> protocol <-> seats, kept in the record, told in the report."""

VERSION = "0.4.0"
