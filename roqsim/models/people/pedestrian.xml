<!-- A person of 1.75 m and 75 kg in mid-stride, facing +x. All figures are assumed.
     It has no joints, and is meant to be moved as a mocap body. A low lidar sees two legs;
     what collides is one upright capsule, 2 cm clear of the floor. -->
<mujoco model="pedestrian">
  <compiler angle="radian"/>

  <default>
    <default class="visual">
      <geom type="capsule" group="2" contype="0" conaffinity="0" mass="0"/>
      <default class="leg">
        <geom material="trousers"/>
      </default>
      <default class="shoe">
        <geom size="0.042" material="dark"/>
      </default>
      <default class="arm">
        <geom size="0.046" material="shirt"/>
      </default>
      <default class="skin">
        <geom size="0.036" material="skin"/>
      </default>
    </default>
  </default>

  <asset>
    <material name="skin" rgba="0.82 0.62 0.48 1" specular="0.1"/>
    <material name="shirt" rgba="0.8 0.24 0.2 1" specular="0"/>
    <material name="trousers" rgba="0.18 0.25 0.4 1" specular="0"/>
    <material name="dark" rgba="0.17 0.12 0.1 1" specular="0.1"/>
  </asset>

  <worldbody>
    <body name="pedestrian">
      <geom name="pedestrian" type="capsule" group="3" size="0.25" fromto="0 0 0.27 0 0 1.5" mass="75"/>

      <geom class="skin" type="ellipsoid" size="0.092 0.078 0.12" pos="0.02 0 1.615"/>
      <geom class="visual" type="ellipsoid" size="0.097 0.084 0.092" pos="0.003 0 1.658" material="dark"/>
      <geom class="visual" type="ellipsoid" size="0.12 0.185 0.35" pos="0 0 1.18" material="shirt"/>
      <geom class="arm" size="0.072" fromto="0 -0.135 1.42 0 0.135 1.42"/>
      <geom class="arm" fromto="0 0.19 1.41 -0.08 0.22 1.15"/>
      <geom class="skin" fromto="-0.08 0.22 1.15 -0.08 0.22 0.87"/>
      <geom class="arm" fromto="0 -0.19 1.41 0.04 -0.22 1.15"/>
      <geom class="skin" fromto="0.04 -0.22 1.15 0.2 -0.2 0.92"/>
      <geom class="leg" size="0.082" fromto="0 0.075 0.92 0.11 0.09 0.52"/>
      <geom class="leg" size="0.06" fromto="0.115 0.09 0.5 0.16 0.09 0.11"/>
      <geom class="leg" size="0.082" fromto="0 -0.075 0.92 -0.04 -0.09 0.52"/>
      <geom class="leg" size="0.06" fromto="-0.04 -0.09 0.5 -0.19 -0.09 0.15"/>
      <geom class="shoe" fromto="0.14 0.09 0.042 0.3 0.09 0.05"/>
      <geom class="shoe" fromto="-0.23 -0.09 0.09 -0.08 -0.09 0.042"/>
    </body>
  </worldbody>
</mujoco>
