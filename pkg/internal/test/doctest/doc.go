// Package doctest checks the README and the manual against the product. It has only tests.
package doctest
