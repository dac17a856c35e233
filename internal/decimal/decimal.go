// Package decimal is the fast path for parsing the entries of a matrix. A simple decimal, such as 5210 or 5210.4,
// has at most 12 characters and two decimals, and no sign. It is unambiguous in any locale, and is parsed exactly.
package decimal

const maxLength = 12

// Parse returns the value of text, and whether it is a simple decimal.
func Parse[Text string | []byte](text Text) (value float64, ok bool) {
	value, end := scan(text, 0)
	return value, end > 0 && end == len(text)
}

// scan parses the simple decimal that begins at start. If there is none, end is start.
func scan[Text string | []byte](text Text, start int) (value float64, end int) {
	mantissa, end := scanDigits(text, start, 0)
	value = float64(mantissa)
	if end > start && end < len(text) && text[end] == '.' {
		point := end
		mantissa, end = scanDigits(text, point+1, mantissa)
		switch end - point - 1 {
		case 1:
			value = float64(mantissa) / 10
		case 2:
			value = float64(mantissa) / 100
		default:
			return 0, start
		}
	}
	if end-start > maxLength {
		return 0, start
	}
	return value, end
}

func scanDigits[Text string | []byte](text Text, index, mantissa int) (newMantissa, end int) {
	for ; index < len(text) && text[index]-'0' <= 9; index++ {
		mantissa = 10*mantissa + int(text[index]-'0')
	}
	return mantissa, index
}

// AppendList appends a list of simple decimals to values. Each separator may be followed by spaces. If text is
// anything else, or values has too little capacity, it returns values with its length unchanged, and false.
func AppendList(values []float64, text []byte, separator byte) (_ []float64, ok bool) {
	extended := values
	for start := 0; len(extended) < cap(values); {
		for start < len(text) && text[start] == ' ' {
			start++
		}
		value, end := scan(text, start)
		if end == start || end < len(text) && text[end] != separator {
			break
		}
		extended = append(extended, value)
		if end == len(text) {
			return extended, true
		}
		start = end + 1
	}
	return values, false
}
