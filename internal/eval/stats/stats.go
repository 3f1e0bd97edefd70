// Package stats puts 95% intervals around what was measured.
package stats

import (
	"fmt"
	"math"
)

// Rate is a share of trials, with its Wilson interval.
type Rate struct {
	Count int     `json:"count"`
	Of    int     `json:"of"`
	Rate  float64 `json:"rate"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// NewRate returns the rate of count in n trials. With no trial, anything may be.
func NewRate(count, n int) Rate {
	if n == 0 {
		return Rate{High: 1}
	}
	const z = 1.96
	p, trials := float64(count)/float64(n), float64(n)
	middle, half := p+z*z/(2*trials), z*math.Sqrt(p*(1-p)/trials+z*z/(4*trials*trials))
	scale := 1 + z*z/trials
	return Rate{count, n, p, max((middle-half)/scale, 0), min((middle+half)/scale, 1)}
}

func (r Rate) String() string {
	return fmt.Sprintf("%d of %d, %.0f%% (%.0f to %.0f%%)", r.Count, r.Of, 100*r.Rate, 100*r.Low, 100*r.High)
}

// Mean is a mean, and the half-width of its Student interval.
type Mean struct {
	Mean   float64 `json:"mean"`
	Margin float64 `json:"margin"`
}

// NewMean gives no margin for fewer than two values.
func NewMean(values []float64) (m Mean) {
	n := float64(len(values))
	for _, v := range values {
		m.Mean += v / n
	}
	if n < 2 {
		return m
	}
	var squares float64
	for _, v := range values {
		squares += (v - m.Mean) * (v - m.Mean)
	}
	t := 1.96 + 2.37/(n-1) + 3.3/((n-1)*(n-1)) // within 1% from four degrees of freedom on
	if few := []float64{12.706, 4.303, 3.182}; len(values)-1 <= len(few) {
		t = few[len(values)-2]
	}
	m.Margin = t * math.Sqrt(squares/(n-1)/n)
	return m
}
