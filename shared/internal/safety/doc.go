// Package safety says what must be true before unmoor writes. It does no I/O:
// the repair rules put its questions to a snapshot, and the gate puts the same
// questions to fresh reads just before each write.
package safety
