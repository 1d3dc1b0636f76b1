<!-- TurtleBot 4 Standard: a Create 3 base, a sensor tower, an RPLIDAR and an OAK-D.
     Real: wheel radius 0.03575, track 0.233, axle height 0.0402, hull radius 0.164, overall height,
     the masses, and the poses of the lidar, the IMU and the camera.
     Assumed: inertias, the centre of mass, motor torque, the caster, and the shape of the tower.
     The axle is higher than the wheel radius, so base_link rests 4.7 mm below the floor. -->
<mujoco model="turtlebot4">
  <compiler angle="radian"/>

  <default>
    <default class="visual">
      <geom type="cylinder" group="2" contype="0" conaffinity="0" mass="0" material="black"/>
      <default class="standoff">
        <geom size="0.007 0.106" material="aluminium"/>
      </default>
      <default class="lens">
        <geom type="sphere" size="0.006" material="glass"/>
      </default>
      <default class="tyre">
        <geom size="0.03575 0.008" zaxis="0 1 0"/>
      </default>
    </default>
    <default class="collision">
      <geom group="3" mass="0"/>
      <!-- No conaffinity: a wheel meets everything except another wheel. -->
      <default class="wheel">
        <geom type="sphere" size="0.03575" conaffinity="0"/>
        <joint axis="0 1 0" armature="0.002"/>
        <velocity kv="1" forcerange="-0.6 0.6"/>
      </default>
      <default class="caster">
        <geom type="sphere" condim="1" priority="1"/>
      </default>
    </default>
    <default class="frame">
      <site group="4" size="0.005"/>
    </default>
  </default>

  <asset>
    <material name="black" rgba="0.09 0.09 0.1 1" specular="0.3"/>
    <material name="charcoal" rgba="0.2 0.21 0.23 1" specular="0.3"/>
    <material name="grey" rgba="0.33 0.34 0.37 1" specular="0.3"/>
    <material name="aluminium" rgba="0.72 0.74 0.77 1" specular="0.7"/>
    <material name="glass" rgba="0.03 0.05 0.15 1" specular="1" shininess="0.9"/>
    <material name="light" rgba="0.45 0.8 1 1" emission="0.8"/>
  </asset>

  <worldbody>
    <body name="base_link">
      <freejoint name="base_free"/>
      <!-- Ahead of the axle, so that the caster stays loaded under acceleration. -->
      <inertial pos="0.025 0 0.08" mass="2.3" diaginertia="0.026 0.026 0.028"/>

      <geom name="hull" class="collision" type="cylinder" size="0.164 0.03" pos="0 0 0.052"/>
      <geom name="tower" class="collision" type="cylinder" size="0.135 0.1345" pos="-0.022 0 0.2165"/>
      <geom name="caster" class="caster" size="0.012" pos="0.125 0 0.01656"/>

      <!-- Create 3: body, bumper, light ring and button -->
      <geom class="visual" size="0.158 0.036" pos="-0.005 0 0.054" material="charcoal"/>
      <geom class="visual" size="0.158 0.028" pos="0.006 0 0.05"/>
      <geom class="visual" size="0.022 0.001" pos="0.122 0 0.091" material="light"/>
      <geom class="visual" size="0.016 0.002" pos="0.122 0 0.091"/>

      <!-- Shell, standoffs and top plate -->
      <geom class="visual" size="0.125 0.026" pos="-0.03 0 0.116" material="grey"/>
      <geom class="standoff" pos="0.036 0.093 0.24"/>
      <geom class="standoff" pos="0.036 -0.093 0.24"/>
      <geom class="standoff" pos="-0.096 0.093 0.24"/>
      <geom class="standoff" pos="-0.096 -0.093 0.24"/>
      <geom class="visual" size="0.135 0.003" pos="-0.022 0 0.348" material="charcoal"/>

      <!-- RPLIDAR: mount and head -->
      <geom class="visual" type="box" size="0.036 0.046 0.018" pos="-0.04 0 0.16" material="charcoal"/>
      <geom class="visual" size="0.035 0.0125" pos="-0.04 0 0.1905"/>

      <!-- OAK-D: bracket, housing and stereo lenses -->
      <geom class="visual" type="box" size="0.003 0.018 0.055" pos="-0.086 0 0.197"/>
      <geom class="visual" type="box" size="0.0115 0.0485 0.015" pos="-0.0715 0 0.2435" material="grey"/>
      <geom class="lens" pos="-0.062 0.0375 0.2435"/>
      <geom class="lens" pos="-0.062 -0.0375 0.2435"/>

      <site name="base_footprint" class="frame"/>
      <site name="rplidar_link" class="frame" pos="-0.04 0 0.1929" quat="1 0 0 1"/>
      <site name="imu_link" class="frame" pos="0.0506 0.0437 0.0844"/>
      <site name="oakd_link" class="frame" pos="-0.0596 0 0.2435"/>
      <site name="lidar" group="5" size="0.005" pos="-0.04 0 0.1929" quat="1 0 0 1"/>
      <camera name="oakd_rgb" pos="-0.0596 0 0.2435" xyaxes="0 -1 0 0 0 1" fovy="56.84" resolution="320 240"/>

      <body name="left_wheel" pos="0 0.1165 0.0402">
        <joint name="left_wheel_joint" class="wheel"/>
        <inertial pos="0 0 0" mass="0.2" diaginertia="0.00007 0.00013 0.00007"/>
        <geom name="left_wheel" class="wheel"/>
        <geom class="tyre"/>
      </body>
      <body name="right_wheel" pos="0 -0.1165 0.0402">
        <joint name="right_wheel_joint" class="wheel"/>
        <inertial pos="0 0 0" mass="0.2" diaginertia="0.00007 0.00013 0.00007"/>
        <geom name="right_wheel" class="wheel"/>
        <geom class="tyre"/>
      </body>
    </body>
  </worldbody>

  <actuator>
    <velocity name="left_wheel_motor" class="wheel" joint="left_wheel_joint"/>
    <velocity name="right_wheel_motor" class="wheel" joint="right_wheel_joint"/>
  </actuator>
</mujoco>
