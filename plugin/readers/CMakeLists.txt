embercl_layer(readers embercl_graph thirdparty::protozero thirdparty::pugixml)
