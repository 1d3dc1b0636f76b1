<!-- An invented warehouse, 24 x 16 m between the inner faces of its 4 m walls, with no ceiling.
     West: pallet racks either side of a main aisle along y = 0. North-east: packing. South-east: docks.
     Every aisle is at least 1.8 m wide, and 1.5 m around (0, 0) and (-8, 0) is clear.
     A rack collides as one box. Its ground level is packed full, so a low lidar sees that same box. -->
<mujoco model="warehouse">
  <compiler angle="radian"/>
  <statistic center="0 0 1" extent="20"/>

  <visual>
    <headlight ambient="0.5 0.5 0.5" diffuse="0.22 0.22 0.22" specular="0 0 0"/>
    <global azimuth="120" elevation="-35"/>
    <map znear="0.001" zfar="10"/>
  </visual>

  <default>
    <default class="solid">
      <geom type="box"/>
    </default>
    <default class="collision">
      <geom type="box" group="3"/>
    </default>
    <default class="visual">
      <geom type="box" group="2" contype="0" conaffinity="0" mass="0"/>
      <default class="upright">
        <geom size="0.045 0.045 1.75" material="blue"/>
      </default>
      <default class="beam">
        <geom material="orange"/>
      </default>
      <default class="wood">
        <geom material="wood"/>
      </default>
      <default class="carton">
        <geom material="carton"/>
      </default>
      <default class="marking">
        <geom material="yellow"/>
      </default>
    </default>
  </default>

  <asset>
    <texture name="sky" type="skybox" builtin="gradient" rgb1="0.42 0.6 0.84" rgb2="0.95 0.96 0.98" width="64" height="384"/>
    <texture name="floor" type="2d" builtin="flat" rgb1="0.64 0.65 0.66" mark="edge" markrgb="0.53 0.54 0.55" width="256" height="256"/>
    <texture name="carton" type="cube" builtin="flat" rgb1="1 1 1" rgb2="1 1 1" mark="cross" markrgb="0.72 0.68 0.62" width="64" height="64"/>
    <material name="floor" texture="floor" texuniform="true" texrepeat="1 1" specular="0" reflectance="0"/>
    <material name="carton" texture="carton" rgba="0.8 0.62 0.4 1" specular="0"/>
    <material name="dark_carton" texture="carton" rgba="0.66 0.48 0.3 1" specular="0"/>
    <material name="wrapped" texture="carton" rgba="0.86 0.89 0.92 1" specular="0.3"/>
    <material name="wall" rgba="0.9 0.9 0.88 1" emission="0.08" specular="0"/>
    <material name="concrete" rgba="0.74 0.74 0.73 1" specular="0"/>
    <material name="steel" rgba="0.55 0.6 0.66 1"/>
    <material name="black" rgba="0.14 0.14 0.16 1" specular="0.1"/>
    <material name="wood" rgba="0.84 0.73 0.54 1" specular="0"/>
    <material name="blue" rgba="0.12 0.3 0.62 1" specular="0.2"/>
    <material name="orange" rgba="0.95 0.42 0.1 1" specular="0.2"/>
    <material name="yellow" rgba="0.96 0.78 0.12 1" specular="0"/>
    <material name="green" rgba="0.3 0.56 0.42 1" specular="0"/>
  </asset>

  <worldbody>
    <light name="key" type="directional" pos="-5.6 -3.5 16" dir="0.35 0.22 -1" diffuse="0.34 0.33 0.31" specular="0.15 0.15 0.15"/>
    <light name="fill" type="directional" pos="0 0 8" dir="-0.7 -0.4 -0.6" diffuse="0.22 0.23 0.25" specular="0 0 0" castshadow="false"/>

    <!-- The building -->
    <geom name="floor" type="plane" size="12.2 8.2 1" material="floor"/>
    <geom name="wall_north" class="solid" size="12.2 0.1 2" pos="0 8.1 2" material="wall"/>
    <geom name="wall_south" class="solid" size="12.2 0.1 2" pos="0 -8.1 2" material="wall"/>
    <geom name="wall_east" class="solid" size="0.1 8 2" pos="12.1 0 2" material="wall"/>
    <geom name="wall_west" class="solid" size="0.1 8 2" pos="-12.1 0 2" material="wall"/>
    <geom class="visual" size="12 0.005 0.15" pos="0 8 3.2" material="blue"/>
    <geom class="visual" size="12 0.005 0.15" pos="0 -8 3.2" material="blue"/>
    <geom class="visual" size="0.005 8 0.15" pos="-12 0 3.2" material="blue"/>
    <geom name="exit_door" class="visual" size="0.005 0.55 1.05" pos="-12 0.6 1.05" material="green"/>
    <frame pos="3.4 -2.6 0">
      <replicate count="2" offset="0 5.2 0" sep="_">
        <geom name="pillar" class="solid" size="0.2 0.2 2" pos="0 0 2" material="concrete"/>
        <geom class="visual" size="0.204 0.204 0.5" pos="0 0 0.5" material="yellow"/>
        <geom class="visual" size="0.207 0.207 0.1" pos="0 0 0.7" material="black"/>
      </replicate>
    </frame>

    <!-- Rack A: four bays along the north wall -->
    <frame pos="-6.6 7.45 0">
      <geom name="rack_a" class="collision" size="5.4 0.55 1.75" pos="0 0 1.75"/>
      <geom class="wood" size="5.395 0.545 0.07" pos="0 0 0.07"/>
      <replicate count="5" offset="2.68 0 0">
        <geom class="upright" pos="-5.36 -0.51 1.75"/>
        <geom class="upright" pos="-5.36 0.51 1.75"/>
      </replicate>
      <replicate count="2" offset="0 0 1.15">
        <geom class="beam" size="5.36 0.54 0.05" pos="0 0 1.35"/>
        <geom class="wood" size="5.33 0.49 0.03" pos="0 0 1.43"/>
      </replicate>
      <replicate count="2" offset="5.39 0 0">
        <geom class="carton" size="0.674 0.542 0.5" pos="-4.716 0 0.64"/>
        <geom class="carton" size="0.674 0.542 0.36" pos="-3.369 0 0.5" material="dark_carton"/>
        <geom class="carton" size="0.674 0.542 0.45" pos="-2.021 0 0.59" material="wrapped"/>
        <geom class="carton" size="0.674 0.542 0.4" pos="-0.674 0 0.54"/>
        <geom class="carton" size="0.55 0.45 0.4" pos="-4.6 0 1.86" material="wrapped"/>
        <geom class="carton" size="0.5 0.45 0.3" pos="-3.35 0 1.76"/>
        <geom class="carton" size="0.55 0.45 0.42" pos="-0.75 0 1.88" material="dark_carton"/>
        <geom class="carton" size="0.55 0.45 0.35" pos="-4.6 0 2.96" material="dark_carton"/>
        <geom class="carton" size="0.55 0.45 0.42" pos="-1.95 0 3.03"/>
        <geom class="carton" size="0.45 0.4 0.28" pos="-0.7 0 2.89"/>
      </replicate>
    </frame>

    <!-- Rack B: three bays, two rows back to back -->
    <frame pos="-5.5 3.4 0">
      <geom name="rack_b" class="collision" size="4 1.1 1.75" pos="0 0 1.75"/>
      <geom class="wood" size="3.995 1.095 0.07" pos="0 0 0.07"/>
      <replicate count="2" euler="0 0 3.14159265">
        <replicate count="4" offset="2.64 0 0">
          <geom class="upright" pos="-3.96 1.06 1.75"/>
          <geom class="upright" pos="-3.96 0.06 1.75"/>
        </replicate>
        <replicate count="2" offset="0 0 1.15">
          <geom class="beam" size="3.96 0.53 0.05" pos="0 0.56 1.35"/>
          <geom class="wood" size="3.93 0.48 0.03" pos="0 0.56 1.43"/>
        </replicate>
        <replicate count="3" offset="2.66 0 0">
          <geom class="carton" size="0.665 0.546 0.48" pos="-3.325 0.546 0.62"/>
          <geom class="carton" size="0.665 0.546 0.37" pos="-1.995 0.546 0.51" material="dark_carton"/>
          <geom class="carton" size="0.52 0.44 0.38" pos="-2 0.56 1.84"/>
        </replicate>
        <geom class="carton" size="0.5 0.44 0.3" pos="-3.25 0.56 1.76" material="dark_carton"/>
        <geom class="carton" size="0.52 0.44 0.44" pos="2.05 0.56 1.9" material="wrapped"/>
        <geom class="carton" size="0.55 0.44 0.42" pos="-3.25 0.56 3.03" material="wrapped"/>
        <geom class="carton" size="0.5 0.44 0.3" pos="-0.6 0.56 2.91"/>
        <geom class="carton" size="0.52 0.44 0.4" pos="0.62 0.56 3.01" material="dark_carton"/>
        <geom class="carton" size="0.55 0.44 0.34" pos="3.2 0.56 2.95"/>
      </replicate>
    </frame>

    <!-- Racks C: four rows of two bays, running north to south -->
    <frame pos="-9.3 -4.1 0">
      <replicate count="4" offset="3.1 0 0" sep="_">
        <geom name="rack_c" class="collision" size="0.55 2 1.75" pos="0 0 1.75"/>
        <geom class="wood" size="0.545 1.995 0.07" pos="0 0 0.07"/>
        <replicate count="3" offset="0 1.96 0">
          <geom class="upright" pos="-0.51 -1.96 1.75"/>
          <geom class="upright" pos="0.51 -1.96 1.75"/>
        </replicate>
        <replicate count="2" offset="0 0 1.15">
          <geom class="beam" size="0.54 1.98 0.05" pos="0 0 1.35"/>
          <geom class="wood" size="0.49 1.93 0.03" pos="0 0 1.43"/>
        </replicate>
        <geom class="carton" size="0.542 0.498 0.48" pos="0 -1.494 0.62" material="dark_carton"/>
        <geom class="carton" size="0.542 0.498 0.36" pos="0 -0.498 0.5"/>
        <geom class="carton" size="0.542 0.498 0.5" pos="0 0.498 0.64" material="wrapped"/>
        <geom class="carton" size="0.542 0.498 0.42" pos="0 1.494 0.56"/>
        <geom class="carton" size="0.45 0.75 0.36" pos="0 -1 1.82"/>
        <geom class="carton" size="0.42 0.4 0.3" pos="0 1.4 1.76" material="dark_carton"/>
        <geom class="carton" size="0.45 0.6 0.38" pos="0 0.9 2.99"/>
      </replicate>
      <geom class="carton" size="0.45 0.6 0.42" pos="0 -1.1 3.03" material="wrapped"/>
      <geom class="carton" size="0.42 0.4 0.28" pos="3.1 -0.6 2.89" material="dark_carton"/>
      <geom class="carton" size="0.45 0.7 0.33" pos="9.3 -1 2.94" material="dark_carton"/>
    </frame>

    <!-- Packing: two benches, a conveyor along the north wall, and drums in the corner -->
    <geom class="marking" size="3.6 2.4 0.0004" pos="8.4 5.6 0.0004" material="green"/>
    <frame pos="6.2 4.4 0">
      <replicate count="2" offset="3.4 0 0" sep="_">
        <geom name="bench" class="solid" size="0.6 0.45 0.42" pos="0 0 0.42" material="steel"/>
        <geom class="wood" size="0.62 0.47 0.02" pos="0 0 0.86"/>
        <geom class="carton" size="0.22 0.18 0.15" pos="-0.2 0 1.03" euler="0 0 0.3"/>
        <geom class="visual" size="0.18 0.015 0.13" pos="0.35 0.3 1.01" material="black"/>
      </replicate>
    </frame>
    <frame pos="7.6 7.6 0">
      <geom name="conveyor" class="solid" size="2.6 0.4 0.36" pos="0 0 0.36" material="blue"/>
      <geom class="visual" size="2.56 0.33 0.015" pos="0 0 0.735" material="black"/>
      <replicate count="3" offset="1.6 0 0">
        <geom class="carton" size="0.28 0.22 0.18" pos="-1.8 0 0.93"/>
      </replicate>
    </frame>
    <frame pos="11.65 7.65 0">
      <replicate count="3" offset="0 -0.62 0" sep="_">
        <geom name="drum" type="cylinder" size="0.29 0.44" pos="0 0 0.44" material="orange"/>
        <geom class="visual" type="cylinder" size="0.26 0.005" pos="0 0 0.88" material="steel"/>
      </replicate>
    </frame>

    <!-- Docks: two doors in the east wall, each with a leveller plate -->
    <frame pos="12 -5.6 0">
      <replicate count="2" offset="0 4 0">
        <geom class="visual" size="0.004 1.55 1.65" pos="0 0 1.65" material="black"/>
        <replicate count="4" offset="0 0 0.78">
          <geom class="visual" size="0.009 1.35 0.375" pos="0 0 0.39" material="steel"/>
        </replicate>
        <geom class="marking" size="0.9 1.35 0.0004" pos="-0.9 0 0.0004"/>
        <geom class="marking" size="0.84 1.23 0.0009" pos="-0.84 0 0.0009" material="steel"/>
      </replicate>
    </frame>

    <!-- Pallets: loaded ones wait at the docks, empty ones are stacked by the north wall -->
    <frame pos="5 -7.55 0">
      <replicate count="3" offset="1.3 0 0" sep="_">
        <geom name="outbound" class="collision" size="0.6 0.4 0.55" pos="0 0 0.55"/>
        <geom class="wood" size="0.6 0.4 0.072" pos="0 0 0.072"/>
        <geom class="carton" size="0.595 0.395 0.478" pos="0 0 0.622" material="wrapped"/>
      </replicate>
    </frame>
    <frame pos="7.2 -3.9 0" euler="0 0 0.35">
      <geom name="inbound" class="collision" size="0.6 0.4 0.45" pos="0 0 0.45"/>
      <geom class="wood" size="0.6 0.4 0.072" pos="0 0 0.072"/>
      <geom class="carton" size="0.595 0.395 0.378" pos="0 0 0.522"/>
    </frame>
    <frame pos="1.6 7.55 0">
      <geom name="pallet_stack" class="collision" size="0.6 0.4 0.36" pos="0 0 0.36"/>
      <geom class="visual" size="0.592 0.392 0.35" pos="0 0 0.35" rgba="0.3 0.24 0.16 1"/>
      <replicate count="5" offset="0 0 0.144">
        <geom class="wood" size="0.6 0.4 0.025" pos="0 0 0.119"/>
      </replicate>
      <replicate count="3" offset="0.53 0 0">
        <geom class="wood" size="0.068 0.398 0.35" pos="-0.53 0 0.35"/>
      </replicate>
    </frame>

    <!-- Floor markings: the main aisle, a crossing and the staging area -->
    <geom class="marking" size="10 0.05 0.0004" pos="-1 1.8 0.0004"/>
    <geom class="marking" size="10 0.05 0.0004" pos="-1 -1.8 0.0004"/>
    <replicate count="5" offset="0 0.66 0">
      <geom class="marking" size="0.6 0.17 0.0004" pos="4.8 -1.32 0.0004" material="wall"/>
    </replicate>
    <geom class="marking" size="2.1 0.04 0.0004" pos="6.3 -6.8 0.0004"/>
    <replicate count="2" offset="4.12 0 0">
      <geom class="marking" size="0.04 0.58 0.0004" pos="4.24 -7.42 0.0004"/>
    </replicate>
  </worldbody>
</mujoco>
