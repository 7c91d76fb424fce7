-- Reads a count and that many items, each ended by a zero byte, and returns them and where the list ends.
-- One call into C cuts them all, which `split` cannot match.
local function read_list(packed, from)
  local count, at = struct.unpack('s', packed, from)
  local items = { struct.unpack(string.rep('s', count), packed, at) }
  return items, table.remove(items)
end

-- Iterates over lists that each follow their name.
local function named_lists(packed)
  local at = 1
  return function()
    if at > #packed then return nil end
    local name, items
    name, at = struct.unpack('s', packed, at)
    items, at = read_list(packed, at)
    return name, items
  end
end
