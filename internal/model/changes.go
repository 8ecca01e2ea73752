package model

import (
	"strconv"
	"strings"
)

// Change is one field of an edit, as users read it.
type Change struct {
	Field string
	From  string
	To    string
}

// Changes collects the fields of an edit that differ.
type Changes []Change

// Add records a field, unless it stays the same.
func (c *Changes) Add(field, from, to string) {
	if from != to {
		*c = append(*c, Change{Field: field, From: from, To: to})
	}
}

// AddList is Add for a list whose order is canonical.
func (c *Changes) AddList(field string, from, to []string) {
	c.Add(field, strings.Join(from, ", "), strings.Join(to, ", "))
}

// AddBool is Add for a switch.
func (c *Changes) AddBool(field string, from, to bool) {
	c.Add(field, strconv.FormatBool(from), strconv.FormatBool(to))
}

// AddRecord adds the fields of a record.
func (c *Changes) AddRecord(from, to Record) {
	c.Add("manager", string(from.Manager), string(to.Manager))
	c.AddBool("protect", from.Protect, to.Protect)
	c.Add("minHealthy", string(from.MinHealthy), string(to.MinHealthy))
	c.Add("name", from.Alias.String(), to.Alias.String())
	c.Add("sharedAddress", from.Share, to.Share)
	c.AddBool("retainAddress", from.Retain, to.Retain)
	c.AddBool("closed", from.Closed, to.Closed)
	c.AddBool("restricted", from.Restricted, to.Restricted)
	c.Add("drain", from.Drain.String(), to.Drain.String())
}

// AddTitle adds whose an address is.
func (c *Changes) AddTitle(from, to Title) {
	c.Add("title", from.String(), to.String())
}

// WithUnit is a number as a Change shows it. It is empty for a setting that is off.
func WithUnit[N int32 | int64](n N, unit string) string {
	if n <= 0 {
		return ""
	}
	return strconv.FormatInt(int64(n), 10) + unit
}
