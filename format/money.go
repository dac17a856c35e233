package format

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/activeroute/activeroute/internal/decimal"
)

const currencyCodes = `eur|euros?|usd|gbp|chf|cad|aud|nzd|sek|nok|dkk|kr|pln|zł|czk|inr|jpy|cny|brl|mxn|zar`

var (
	moneyPattern = regexp.MustCompile(`(?i)^(?:([a-z]{0,2}\p{Sc}|` + currencyCodes + `)\.?\pZ?)?` +
		`(.*?\d)(?:[.,][-–]+)?(?:\pZ?(\p{Sc}|` + currencyCodes + `)\.?)?$`)
	currencyByCode = map[string]string{
		"eur": "€", "euro": "€", "euros": "€", "gbp": "£", "usd": "$", "us$": "$", "inr": "₹", "jpy": "¥", "pln": "zł",
	}
)

// A currency is the first one that a problem's cells state, or "".
type currency string

// parse parses an amount such as $1,200.50 or 45,- €, and rejects one in a second currency.
func (c *currency) parse(parser *numberParser, cell string) (float64, error) {
	if value, ok := decimal.Parse(cell); ok {
		return value, nil
	}
	parts := moneyPattern.FindStringSubmatch(cell)
	if parts == nil {
		return 0, fmt.Errorf("%.40q is not an amount of money", cell)
	}
	name := strings.ToLower(cmp.Or(parts[1], parts[3]))
	stated := currency(cmp.Or(currencyByCode[name], name))
	*c = cmp.Or(*c, stated)
	if stated != "" && stated != *c {
		return 0, fmt.Errorf("%.40q is not in %s, as other cells are: use one currency", cell, *c)
	}
	return parser.parse(parts[2])
}
