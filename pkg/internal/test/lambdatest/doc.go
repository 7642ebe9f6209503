// Package lambdatest tests the built functions under the Lambda Runtime Interface
// Emulator, with moto for SQS and Secrets Manager, against the real broker.
package lambdatest
