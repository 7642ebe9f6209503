package render

import (
	"math"
	"reflect"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
)

// itemSize is the assumed overhead of any value, in bytes.
const itemSize = 16

// sizeOf estimates a value's size in bytes. It stops counting above maxValue, and gives such a size for a cyclic value.
func sizeOf(value reflect.Value, depth int) int {
	if depth > maxDepth {
		return maxValue + 1
	}
	sum := itemSize
	switch value.Kind() {
	case reflect.Interface:
		return sizeOf(value.Elem(), depth)
	case reflect.String:
		sum += value.Len()
	case reflect.Slice:
		for i := 0; i < value.Len() && sum <= maxValue; i++ {
			sum += sizeOf(value.Index(i), depth+1)
		}
	case reflect.Map:
		for entry := value.MapRange(); sum <= maxValue && entry.Next(); {
			sum += sizeOf(entry.Key(), depth+1) + sizeOf(entry.Value(), depth+1)
		}
	}
	return sum
}

// cost estimates, in bytes, a call that can need far more memory or time than the size of its arguments. A running call cannot be interrupted.
func cost(function string, args []reflect.Value) float64 {
	number := func(i int) float64 { return math.Abs(float64(args[i].Int())) }
	length := func(i int) float64 { return float64(args[i].Len()) }
	switch function {
	case "repeat":
		return number(0) * length(1)
	case "indent", "nindent":
		return number(0) * float64(strings.Count(args[1].String(), "\n")+1)
	case "until", "chunk":
		return number(0) * itemSize
	case "untilStep":
		return sequenceCost(args[0].Int(), args[1].Int(), args[2].Int())
	case "seq":
		switch len(args) {
		case 1:
			return sequenceCost(1, args[0].Int(), 1)
		case 2:
			return sequenceCost(args[0].Int(), args[1].Int(), 1)
		case 3:
			return sequenceCost(args[0].Int(), args[2].Int(), args[1].Int())
		}
	case "replace":
		return float64(strings.Count(args[2].String(), args[0].String())) * length(1)
	case "wrapWith":
		return length(1) * length(2)
	case "join":
		return length(0) * itemCount(args[1])
	case "uniq":
		return itemCount(args[0]) * float64(sizeOf(args[0], 0)) / itemSize
	case "without":
		return float64(len(args)) * float64(sizeOf(args[0], 0)) / itemSize
	case "trimAll", "trimall":
		return length(0) * length(1) / itemSize
	case "addf", "subf", "mulf", "divf":
		// These functions keep every digit, and a float can have 300 digits.
		return math.Pow(float64(len(args)), 2) * 300
	case "printf":
		return formatCost(args[0].String(), args[1:])
	case "regexMatch", "regexFind":
		return patternSize(args[0].String()) * length(1) / itemSize
	case "regexFindAll", "regexSplit":
		return searchAllCost(args[0].String(), length(1))
	case "regexReplaceAll", "regexReplaceAllLiteral":
		return max(searchAllCost(args[0].String(), length(1)), (length(1)+1)*length(2))
	}
	return 0
}

func itemCount(list reflect.Value) float64 {
	if list = list.Elem(); list.Kind() == reflect.Slice {
		return float64(list.Len())
	}
	return 1
}

func sequenceCost(from, to, step int64) float64 {
	stride := math.Abs(float64(step))
	if max(math.Abs(float64(from)), math.Abs(float64(to)), stride) > 1<<53 {
		// The counter could overflow, and never reach the end.
		return math.Inf(1)
	}
	return math.Abs(float64(to-from)) / max(stride, 1) * itemSize
}

var (
	formatVerb  = regexp.MustCompile(`%[^a-zA-Z%]*`)
	formatWidth = regexp.MustCompile(`\d+|\*`)
)

func formatCost(format string, args []reflect.Value) float64 {
	// fmt ignores a width above a million.
	const widest = 1e6
	var largest, sum float64
	for _, arg := range args {
		largest = max(largest, float64(sizeOf(arg, 0)))
	}
	// A width pads each item of a list or map.
	padded := 1.0
	for _, arg := range args {
		if kind := arg.Elem().Kind(); kind == reflect.Slice || kind == reflect.Map {
			padded = largest / itemSize
		}
	}
	for _, verb := range formatVerb.FindAllString(format, -1) {
		if strings.Contains(verb, "[") {
			sum += largest
		}
		for _, text := range formatWidth.FindAllString(verb, -1) {
			width, err := strconv.ParseFloat(text, 64)
			if err != nil {
				width = widest
			}
			sum += width * padded
		}
	}
	return sum
}

func patternSize(pattern string) float64 {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return 0
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return 0
	}
	return float64(len(program.Inst))
}

// searchAllCost allows for each match scanning the rest of the text.
func searchAllCost(pattern string, length float64) float64 {
	return patternSize(pattern) * length * length / 128
}
