."cast.blocks_received" >= 40
