// Package crashtest kills, freezes and races real pulsync processes, to try to break promises P8, P9 and P10.
package crashtest
