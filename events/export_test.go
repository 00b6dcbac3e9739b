package events

var DecodeGoogle = decodeGoogle
