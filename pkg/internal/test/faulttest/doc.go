// Package faulttest tries to break promises P1 to P7 on a real broker, with failing admin requests and with random histories of edits.
package faulttest
