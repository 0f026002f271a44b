<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-vesper-profile">
    <comment>Vesper profile</comment>
    <icon name="vesper"/>
    <glob pattern="*.vsp"/>
    <magic priority="60">
      <match type="string" offset="0" value="\x89VESPER\r\n\x1a\n"/>
    </magic>
  </mime-type>
</mime-info>
