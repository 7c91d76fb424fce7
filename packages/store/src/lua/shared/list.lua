-- Reads a name, a count and that many items, each ended by a zero byte. One call into C cuts the items, which `split`
-- cannot match. It returns where the list ends first, so that `for _, name, items in next_list, packed, 1` reads them all.
local function next_list(packed, from)
  if from > #packed then return nil end
  local name, count, at = struct.unpack('ss', packed, from)
  local items = { struct.unpack(string.rep('s', count), packed, at) }
  return table.remove(items), name, items
end
