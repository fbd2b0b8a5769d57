"""STP, the Society of Tracking Parts (Burceanu and Leordeanu, 2018)."""
