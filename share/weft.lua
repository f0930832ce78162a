-- A Wireshark dissector for weft's own datagrams. It shows their headers; what is sealed stays so.
--
--     wireshark -X lua_script:weft.lua capture.pcapng

local weft = Proto("weft", "weft")

local VERSION = 1
local UDP_PORT = 7471
local TAG_SIZE = 16
local KIND = { hello = 0, tcp = 1, cast = 2, ack = 3, routed = 4, credit = 5 }
local KIND_NAMES = {
	[KIND.hello] = "Hello",
	[KIND.tcp] = "TCP",
	[KIND.cast] = "Cast",
	[KIND.ack] = "Cast acknowledgement",
	[KIND.routed] = "Routed",
	[KIND.credit] = "Credit",
}
local CREDIT_NAMES = { [0] = "Spent", [1] = "Returned", [2] = "Limit" }

local fields = {}
local function field(name, kind, ...)
	fields[name] = ProtoField[kind]("weft." .. name, ...)
end

field("version", "uint8", "Version")
field("kind", "uint8", "Kind", base.DEC, KIND_NAMES)
field("home", "uint8", "Home lcore")
field("sealed", "bytes", "Sealed")
field("tag", "bytes", "Tag")
field("hello.epoch", "uint8", "Key epoch")
field("hello.incarnation", "uint64", "Incarnation", base.HEX)
field("hello.salt", "bytes", "Salt")
field("hello.sequence", "uint64", "Sequence")
field("tcp.sacks", "uint8", "SACK blocks")
field("tcp.sack_start", "uint32", "SACK start")
field("tcp.sack_end", "uint32", "SACK end")
field("cast.since_poll", "uint8", "Packets since the last poll")
field("cast.id", "uint16", "Cast", base.HEX, nil, 0xfff0)
field("cast.lane", "uint16", "Lane", base.DEC, nil, 0x000f)
field("cast.clock", "uint16", "Clock, in ticks of 16 us")
field("cast.sequence", "uint32", "Sequence")
field("cast.block", "uint32", "Block")
field("ack.id", "uint32", "Cast", base.HEX)
field("ack.member", "uint16", "Member")
field("ack.serial", "uint32", "Serial")
field("label", "uint64", "Label", base.HEX)
field("label.back", "bool", "Towards the root", 8, nil, 0x01)
field("credit.type", "uint8", "Type", base.DEC, CREDIT_NAMES)
field("credit.to", "uint16", "To seat")
field("credit.from", "uint16", "From seat")
field("credit.count", "uint64", "Count")
field("credit.total", "uint64", "Total bytes")
weft.fields = fields

local cut_short = ProtoExpert.new("weft.short", "Shorter than its header",
	expert.group.MALFORMED, expert.severity.ERROR)
local unknown = ProtoExpert.new("weft.unknown", "Of another version or an unknown kind",
	expert.group.UNDECODED, expert.severity.WARN)
weft.experts = { cut_short, unknown }

local tcp = Dissector.get("tcp")

-- The rest of a datagram, as far as it was captured.
local function add_sealed(bytes, tree, offset)
	local tag_offset = bytes:reported_len() - TAG_SIZE
	local kept = math.min(bytes:len(), tag_offset) - offset
	if kept > 0 then
		tree:add(fields.sealed, bytes(offset, kept))
	end
	if tag_offset >= offset and bytes:len() == bytes:reported_len() then
		tree:add(fields.tag, bytes(tag_offset, TAG_SIZE))
	end
end

-- Each kind has a header of {field, offset, size}, and `finish`, which returns the summary.
local kinds = {}
local dissect

kinds[KIND.hello] = {
	size = 28,
	{ "hello.epoch", 3, 1 }, { "hello.salt", 4, 16 }, { "hello.incarnation", 4, 8 },
	{ "hello.sequence", 20, 8 },
	finish = function(bytes, _, tree)
		add_sealed(bytes, tree, 28)
		return "Hello from " .. bytes(4, 8):uint64():tohex()
	end,
}

kinds[KIND.tcp] = {
	size = 4,
	{ "tcp.sacks", 3, 1 },
	finish = function(bytes, packet, tree, root)
		local header = 4 + 8 * bytes(3, 1):uint()
		if bytes:len() <= header then
			tree:add_proto_expert_info(cut_short)
			return "TCP, cut short"
		end
		for offset = 4, header - 8, 8 do
			tree:add(fields["tcp.sack_start"], bytes(offset, 4))
			tree:add(fields["tcp.sack_end"], bytes(offset + 4, 4))
		end
		tree:set_len(header)
		tcp:call(bytes(header):tvb(), packet, root)
	end,
}

kinds[KIND.cast] = {
	size = 16,
	{ "cast.since_poll", 3, 1 }, { "cast.id", 4, 2 }, { "cast.lane", 4, 2 },
	{ "cast.clock", 6, 2 }, { "cast.sequence", 8, 4 }, { "cast.block", 12, 4 },
	finish = function(bytes, _, tree)
		add_sealed(bytes, tree, 16)
		return string.format("Cast %03x lane %d, %s %d%s", bytes(4, 2):bitfield(0, 12),
			bytes(4, 2):bitfield(12, 4),
			bytes:reported_len() > 16 + TAG_SIZE and "block" or "probe before block",
			bytes(12, 4):uint(), bytes(3, 1):uint() == 0 and ", poll" or "")
	end,
}

kinds[KIND.ack] = {
	size = 13,
	{ "ack.id", 3, 4 }, { "ack.member", 7, 2 }, { "ack.serial", 9, 4 },
	finish = function(bytes, _, tree)
		add_sealed(bytes, tree, 13)
		return string.format("Cast %03x acknowledged by member %d",
			bytes(3, 4):bitfield(20, 12), bytes(7, 2):uint())
	end,
}

kinds[KIND.routed] = {
	size = 8,
	{ "label", 3, 5 }, { "label.back", 7, 1 },
	finish = function(bytes, packet, tree, root)
		tree:set_len(8)
		-- A label is never followed by another.
		if bytes:len() > 9 and bytes(9, 1):uint() ~= KIND.routed then
			dissect(bytes(8):tvb(), packet, root)
		end
		packet.cols.info:prepend("Label " .. bytes(3, 5):uint64():tohex(10) .. ": ")
	end,
}

kinds[KIND.credit] = {
	size = 27,
	{ "label", 3, 5 }, { "label.back", 7, 1 }, { "credit.type", 8, 1 }, { "credit.to", 9, 2 },
	{ "credit.from", 11, 2 }, { "credit.count", 13, 6 }, { "credit.total", 19, 8 },
	finish = function(bytes, _, tree)
		add_sealed(bytes, tree, 27)
		return string.format("Credit for label %s: %s %s", bytes(3, 5):uint64():tohex(10),
			CREDIT_NAMES[bytes(8, 1):uint()] or "?", tostring(bytes(19, 8):uint64()))
	end,
}

function dissect(bytes, packet, root)
	local tree = root:add(weft, bytes())
	packet.cols.protocol = "weft"
	packet.cols.info = ""
	if bytes:len() < 3 then
		tree:add_proto_expert_info(cut_short)
		return
	end
	tree:add(fields.version, bytes(0, 1))
	tree:add(fields.kind, bytes(1, 1))
	tree:add(fields.home, bytes(2, 1))

	local kind = bytes(0, 1):uint() == VERSION and kinds[bytes(1, 1):uint()]
	if not kind or bytes:len() < kind.size then
		tree:add_proto_expert_info(kind and cut_short or unknown)
		return
	end
	for _, part in ipairs(kind) do
		tree:add(fields[part[1]], bytes(part[2], part[3]))
	end

	local summary = kind.finish(bytes, packet, tree, root)
	if summary then
		packet.cols.info = summary
	end
end

function weft.dissector(bytes, packet, root)
	dissect(bytes, packet, root)
	return bytes:len()
end

-- For another `udp_port`, use "Decode As", or tshark's -d udp.port==N,weft.
DissectorTable.get("udp.port"):add(UDP_PORT, weft)
